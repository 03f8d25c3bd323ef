import type { z } from 'zod';

const MOST_ISSUES_NAMED = 10;

/** A key is repeated only when it reads as a field's name: a misplaced credential can end up as a key. */
export function nameOf(key: PropertyKey): string {
  return /^[a-z_][a-z_ -]{0,29}\d{0,2}$/i.test(String(key)) ? String(key) : '(a key not shown)';
}

export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${nameOf(key)}`))
    .join('')
    .replace(/^\./, '');
}

/** Names each wrong field by its path, with the cause. `root` is where the checked value sits. */
export function describeIssues(error: z.ZodError, root: readonly PropertyKey[] = []): string {
  const lines = error.issues.flatMap((issue) => {
    const path = [...root, ...issue.path];
    return issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => `${formatPath([...path, key])}: is not a known field; correct or remove it`)
      : `${formatPath(path) || 'the value'}: ${issue.message}`;
  });
  const more = lines.length - MOST_ISSUES_NAMED;
  return `${lines.slice(0, MOST_ISSUES_NAMED).join('. ')}${more > 0 ? `. And ${more} more` : ''}.`;
}

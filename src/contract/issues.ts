import type { z } from 'zod';
import { oddCharacterIn } from '../base/characters.js';
import { compiled } from '../base/compiled.js';

const MOST_ISSUES_NAMED = 10;

/** Where a value sits in its message. */
export type Path = readonly PropertyKey[];

/** A key is repeated only when it reads as a field's name: a misplaced credential can end up as a key. */
export function nameOf(key: PropertyKey): string {
  return /^[a-z_][a-z_ -]{0,29}\d{0,2}$/i.test(String(key)) ? String(key) : '(a key not shown)';
}

export function formatPath(path: Path): string {
  return path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${nameOf(key)}`))
    .join('')
    .replace(/^\./, '');
}

/** As `safeParse`, with issues that can be described fully. */
export function check<Output>(schema: z.ZodType<Output>, input: unknown): z.ZodSafeParseResult<Output> {
  return compiled(schema).safeParse(input, { reportInput: true });
}

/** A value that looks right is wrong for a reason that its sender cannot see. A symbol stands for its own cause. */
function causeOf({ input, message }: z.core.$ZodIssue): string {
  if (typeof input === 'symbol') return input.description ?? message;
  const odd = typeof input === 'string' && /^(must be|is not a) /.test(message) && oddCharacterIn(input);
  return odd ? `${message} (it has ${odd})` : message;
}

/** Names each wrong field by its path, with the cause. `root` is where the checked value sits. */
export function linesOf(issues: readonly z.core.$ZodIssue[], root: Path): string[] {
  return issues.flatMap((issue) => {
    const path = [...root, ...issue.path];
    return issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => `${formatPath([...path, key])}: is not a known field; correct or remove it`)
      : `${formatPath(path) || 'the value'}: ${causeOf(issue)}`;
  });
}

export function joinLines(lines: readonly string[]): string {
  const more = lines.length - MOST_ISSUES_NAMED;
  return `${lines.slice(0, MOST_ISSUES_NAMED).join('. ')}${more > 0 ? `. And ${more} more` : ''}.`;
}

export function describeIssues(error: z.ZodError, root: Path = []): string {
  return joinLines(linesOf(error.issues, root));
}

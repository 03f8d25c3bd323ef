import type { z } from 'zod';
import { check, formatPath, linesOf, type Path } from '../contract/issues.js';

/** What was left out of one message, a line for each field. */
export type Omissions = string[];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The path of the field itself, also for a fault in one item of its list. */
const fieldOf = ({ path }: z.core.$ZodIssue): Path =>
  path.slice(0, path.findLastIndex((key) => typeof key === 'string') + 1);

function remove(fields: unknown, [key, ...rest]: Path): void {
  if (key === undefined || !isRecord(fields)) return;
  if (rest.length === 0) Reflect.deleteProperty(fields, key);
  else remove(Reflect.get(fields, key), rest);
}

/**
 * Reads fields again without those that are wrong or unknown, which it deletes. So only a field that the schema
 * cannot do without is a cause for refusal. `root` is where the fields sit in their message.
 */
export function readLeniently<Output>(
  schema: z.ZodType<Output>,
  fields: object,
  omissions: Omissions,
  root: Path = [],
): { data: Output } | { causes: string[] } {
  const first = check(schema, fields);
  if (first.success) return first;
  const { issues } = first.error;
  for (const issue of issues) {
    if (issue.code !== 'unrecognized_keys') remove(fields, fieldOf(issue));
    else for (const key of issue.keys) remove(fields, [...issue.path, key]);
  }
  const second = check(schema, fields);
  if (second.success) {
    for (const line of linesOf(issues, root)) omissions.push(line);
    return second;
  }
  const needed = new Set(second.error.issues.map(({ path }) => formatPath(path)));
  const causes = issues.filter(({ path }) => needed.has(formatPath(path)));
  // One of these may be the missing field, misspelt.
  const unknown = issues.filter(({ code }) => code === 'unrecognized_keys');
  return { causes: linesOf([...(causes.length > 0 ? causes : second.error.issues), ...unknown], root) };
}

const lettersOf = (key: string): string => key.toLowerCase().replace(/[^a-z]/g, '');

/** Whether a key is this name but for its case, its punctuation and one slip of the finger. */
export function resembles(key: string, name: string): boolean {
  if (key.length > 2 * name.length) return false;
  const [given, meant] = [lettersOf(key), lettersOf(name)];
  let at = 0;
  while (at < meant.length && given[at] === meant[at]) at++;
  const [left, right] = [given.slice(at), meant.slice(at)];
  const swapped = left.charAt(1) + left.charAt(0) + left.slice(2);
  return [swapped, left.slice(1)].includes(right) || [left, left.slice(1)].includes(right.slice(1));
}

/** A list, also as PHP writes one that has been filtered or has keys, or one item that stands for a list of one. */
export function toList(value: unknown): unknown {
  if (!isRecord(value)) {
    const isItem = typeof value === 'number' || (typeof value === 'string' && /^\s*[^\s[{]/.test(value));
    return isItem ? [value] : value;
  }
  const isKeyed =
    Object.keys(value).every((key) => /^\d+$/.test(key)) ||
    (!('channel' in value) && Object.values(value).every(isRecord));
  return isKeyed ? Object.values(value) : [value];
}

import { formatPath } from '../contract/issues.js';
import { NotifyError } from '../base/errors.js';
import { MOST_ENTRIES, MOST_NESTING } from './limits.js';

type Path = PropertyKey[];

function refuse(path: Path, problem: string): never {
  throw new NotifyError('invalid_message', `${formatPath(path) || 'the message'}: ${problem}.`);
}

/** A channel's own faults are for its receipt to name, as they must not stop the message's other channels. */
function isInChannel([field, , part]: Path): boolean {
  return field === 'channels' || (field === 'notify' && part === 'channel');
}

function checkCount(entries: number, path: Path): void {
  if (entries > MOST_ENTRIES)
    refuse(path, `has ${entries} entries; no list or object may have more than ${MOST_ENTRIES}`);
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return 'toJSON' in value && typeof value.toJSON === 'function';
}

function copyMember(value: unknown, path: Path, key: PropertyKey): unknown {
  path.push(key);
  const copy = toPlainJson(value, path);
  path.pop();
  return copy;
}

/**
 * Copies a message as JSON would carry it, and refuses what JSON would change without a word.
 * Half a surrogate pair is mended, because PHP's json_decode refuses a whole body for one.
 */
export function toPlainJson(value: unknown, path: Path = []): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'number' || typeof value === 'bigint') {
    const number = Number(value);
    if (Math.abs(number) <= Number.MAX_SAFE_INTEGER || isInChannel(path)) return number;
    const largest = Number.MAX_SAFE_INTEGER;
    refuse(
      path,
      Number.isNaN(number) ? 'is not a number' : `is too large for JSON to hold exactly (over ${largest})`,
    );
  }
  if (typeof value === 'function' || typeof value === 'symbol') refuse(path, 'is not a JSON value');
  if (typeof value !== 'object' || value === null) return value;
  if (path.length >= MOST_NESTING) refuse(path.slice(0, 3), `is nested more than ${MOST_NESTING} deep`);
  if (Array.isArray(value)) {
    checkCount(value.length, path);
    return value.map((item: unknown, index) => copyMember(item, path, index));
  }
  const source = hasToJson(value) ? value.toJSON() : value;
  if (typeof source !== 'object' || source === null) return toPlainJson(source, path);

  const members = Object.entries(source);
  checkCount(members.length, path);
  const copy: Record<string, unknown> = {};
  for (const [key, member] of members) {
    // It is ignored, so it must not be the reason for a refusal.
    if (path.length === 0 && key === 'traceparent' && typeof member !== 'string') continue;
    if (key === '__proto__' && !isInChannel(path)) refuse(path, 'has the key __proto__; rename it');
    // Inside a channel it is renamed, and so refused like any other unknown key.
    const name = key === '__proto__' ? '__proto' : key.toWellFormed();
    if (member !== undefined) copy[name] = copyMember(member, path, key);
  }
  return copy;
}

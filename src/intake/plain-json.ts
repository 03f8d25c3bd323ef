import { isNativeError } from 'node:util/types';
import { MOST_ENTRIES, MOST_NESTING } from '../base/json-text.js';
import { MOST_CHANNELS_PER_MESSAGE } from './limits.js';

type Path = PropertyKey[];

// No schema takes a symbol, so a field that holds one is wrong like any other, and `describeIssues` gives its cause.
const NOT_JSON = Symbol('is not a JSON value');
const NOT_A_NUMBER = Symbol('is not a number');
const TOO_LARGE = Symbol(`is too large for JSON to hold exactly (over ${Number.MAX_SAFE_INTEGER})`);
const TOO_DEEP = Symbol(`is nested more than ${MOST_NESTING} deep`);
const TOO_MANY = Symbol(`has a list or object of more than ${MOST_ENTRIES} entries`);
const PROTOTYPE = Symbol('has the key __proto__; rename it');

const namesChannels = (key: PropertyKey | undefined): boolean => key === 'notify' || key === 'channels';
const isJobOrRun = (key: PropertyKey | undefined): boolean => key === 'job' || key === 'run';

/** Whether each member of what is at this path is a field, and so is judged by itself. */
function holdsFields(path: Path): boolean {
  const [first, second] = path;
  if (namesChannels(first)) return path.length <= 3;
  if (first === 'event') return path.length === 1 || (path.length === 2 && isJobOrRun(second));
  return path.length === 0 || (path.length === 1 && isJobOrRun(first));
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return 'toJSON' in value && typeof value.toJSON === 'function';
}

function copyMember(value: unknown, path: Path, key: PropertyKey): unknown {
  path.push(key);
  const copy = key === '__proto__' ? PROTOTYPE : toPlainJson(value, path);
  path.pop();
  return copy;
}

function copyList(list: unknown[], path: Path): unknown {
  // One more than is read, to show that there are too many.
  const items =
    path.length === 1 && namesChannels(path[0]) ? list.slice(0, MOST_CHANNELS_PER_MESSAGE + 1) : list;
  if (items.length > MOST_ENTRIES) return TOO_MANY;
  const copy: unknown[] = [];
  for (const item of items) {
    const member = copyMember(item, path, copy.length);
    if (typeof member === 'symbol' && !holdsFields(path)) return member;
    copy.push(member);
  }
  return copy;
}

function copyObject(source: object, path: Path): unknown {
  const keys = Object.keys(source);
  if (keys.length > MOST_ENTRIES) return TOO_MANY;
  const copy: Record<string, unknown> = {};
  for (const key of keys) {
    const member = copyMember(Reflect.get(source, key), path, key);
    if (typeof member === 'symbol' && !holdsFields(path)) return member;
    if (member !== undefined) copy[key === '__proto__' ? '__proto' : key.toWellFormed()] = member;
  }
  return copy;
}

/**
 * Copies a message as JSON would carry it. A field that JSON would change without a word becomes a symbol that says
 * why. Half a surrogate pair is mended, because PHP's json_decode refuses a whole body for one.
 */
export function toPlainJson(value: unknown, path: Path = []): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'number' || typeof value === 'bigint') {
    const number = Number(value);
    if (!Number.isFinite(number)) return NOT_A_NUMBER;
    return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : TOO_LARGE;
  }
  if (typeof value === 'function' || typeof value === 'symbol') return NOT_JSON;
  if (typeof value !== 'object' || value === null) return value;
  if (path.length >= MOST_NESTING) return TOO_DEEP;
  if (Array.isArray(value)) return copyList(value, path);
  if (path.at(-1) === 'error' && isNativeError(value)) return toPlainJson(value.message, path);
  const source = hasToJson(value) ? value.toJSON() : value;
  if (typeof source !== 'object' || source === null) return toPlainJson(source, path);
  return Array.isArray(source) ? copyList(source, path) : copyObject(source, path);
}

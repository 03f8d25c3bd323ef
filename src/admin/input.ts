import { z } from 'zod';
import { nameOf } from '../contract/issues.js';
import { TOO_LARGE } from '../intake/limits.js';
import { NotifyError, TooLargeError, type ErrorCode } from '../base/errors.js';
import { decodeUtf8, parseJson } from '../base/json-text.js';

/** A body as JSON, whatever its Content-Type says, or undefined for an empty one. */
export function readJson(body: unknown, invalid: ErrorCode): unknown {
  if (!Buffer.isBuffer(body)) return undefined;
  const text = decodeUtf8(body);
  if (text === undefined)
    throw new NotifyError(invalid, 'The body is not UTF-8. Send JSON in UTF-8, uncompressed.');
  if (text.trim() === '') return undefined;
  const parsed = parseJson(text);
  if ('value' in parsed) return parsed.value;
  if (parsed.isTooLarge) throw new TooLargeError(`The body ${TOO_LARGE}`);
  const where = parsed.position === undefined ? '' : ` at character ${parsed.position + 1}`;
  throw new NotifyError(
    invalid,
    `The body is not valid JSON${where}. Send one JSON value, not a form or JSON Lines.`,
  );
}

// PHP writes an empty object as [].
const nothingSchema = z.union([z.strictObject({}), z.tuple([])]).nullish();

export const isNothing = (body: unknown): boolean => nothingSchema.safeParse(body).success;

/** An option that was ignored, such as `dry_run`, would do harm. */
export function refuseBody(body: unknown): void {
  if (!isNothing(body)) throw new NotifyError('invalid_request', 'This route takes no body.');
}

const querySchema = z.record(z.string(), z.union([z.string(), z.array(z.string())]));

function entriesOf(query: unknown): [string, string | string[]][] {
  return Object.entries(querySchema.parse(Object.assign({}, query)));
}

/** A filter in the query of a bulk replay must not be ignored. */
export function refuseQuery(query: unknown, takesBody: boolean): void {
  if (entriesOf(query).length === 0) return;
  const advice = takesBody ? ' Send its fields in the JSON body.' : '';
  throw new NotifyError('invalid_request', `This route takes no query parameters.${advice}`);
}

/** The filters of a list, without the empty ones. The notifier checks them. */
export function readQuery(query: unknown): Record<string, string> {
  const filters = entriesOf(query).map(([name, value]): [string, string] => {
    if (Array.isArray(value)) {
      throw new NotifyError('invalid_request', `${nameOf(name)}: is given more than once; send one value.`);
    }
    // The plus of a time zone arrives as a space unless it was encoded.
    const isTime = name === 'since' || name === 'until';
    return [name, isTime ? value.replace(/(:\d\d(?:\.\d+)?) +(?=\d\d(?::?\d\d)?$)/, '$1+') : value];
  });
  return Object.fromEntries(filters.filter(([, value]) => value !== ''));
}

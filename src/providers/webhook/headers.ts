import { z } from 'zod';
import { expecting, text } from '../../contract/fields.js';
import { SHORTEST_PIECE } from '../mask.js';
import { optional } from '../optional.js';

export type Headers = Record<string, string>;

const FORM = 'an object of names and values, such as {"Authorization": "Bearer …"}';
const MOST_HEADERS = 20;
// Common servers refuse a request whose headers come to 8 kB.
const MOST_CHARACTERS = 6000;
// A shorter value is one such as a version. Hiding it would garble our own words, and so give it away.
const SHORTEST_VALUE = 4;

const NAME = /^[\w!#$%&'*+.^`|~-]{1,100}$/;
const OURS = /^(x-cronengine-.*|webhook-(id|timestamp|signature)|user-agent)$/i;
// An answer that is compressed could not be searched for credentials.
const OF_HTTP =
  /^((content|proxy)-.*|host|connection|keep-alive|(transfer|accept)-encoding|te|trailer|upgrade|expect)$/i;

function problemOf(name: string, value: string, earlier: readonly string[]): string | undefined {
  if (!NAME.test(name)) return "is not a header's name; use letters, digits and hyphens, with no colon";
  // Some servers read an underscore as a hyphen.
  if ([OURS, OF_HTTP].some((owned) => owned.test(name.replaceAll('_', '-'))))
    return 'belongs to the service or to HTTP; remove it';
  if (earlier.some((other) => other.toLowerCase() === name.toLowerCase())) return 'is given twice';
  if (!/^[ -~]*$/.test(value)) return 'must be printable ASCII, with no line break';
  return value.trim() === '' ? 'is empty; give it a value, or remove it' : undefined;
}

export const headersField = optional(
  z
    // PHP writes an empty object as [].
    .union([z.record(z.string(), text), z.array(z.string()).max(0, expecting(FORM))], expecting(FORM))
    .transform((given, context): Headers | undefined => {
      // In one order, so that the same headers are the same definition.
      const entries = Object.entries<string>(given).sort(([left], [right]) => (left < right ? -1 : 1));
      if (entries.length > MOST_HEADERS || entries.flat().join('').length > MOST_CHARACTERS) {
        context.addIssue(`must be at most ${MOST_HEADERS} headers, of 6,000 characters in all`);
        return z.NEVER;
      }
      const names = entries.map(([name]) => name);
      for (const [index, [name, value]] of entries.entries()) {
        const message = problemOf(name, value, names.slice(0, index));
        if (message !== undefined) context.addIssue({ code: 'custom', path: [name], message });
      }
      const trimmed = entries.map(([name, value]): [string, string] => [name, value.trim()]);
      return entries.length === 0 ? undefined : Object.fromEntries(trimmed);
    }),
).describe(FORM);

export function authorizationIn(headers: Headers = {}): string | undefined {
  return Object.entries(headers).find(([name]) => name.toLowerCase() === 'authorization')?.[1];
}

/** A receiver may repeat a value without its scheme, one part of it as of a cookie, or a Basic password. */
export function secretsIn(headers: Headers = {}): string[] {
  const values = Object.values(headers).filter(({ length }) => length >= SHORTEST_VALUE);
  return values.flatMap((value) => {
    const [, scheme, rest = ''] = /^(\w+) +(.+)$/.exec(value) ?? [];
    const pair = scheme?.toLowerCase() === 'basic' ? Buffer.from(rest, 'base64').toString() : '';
    const parts = (rest || value)
      .split(/[;,] */)
      .map((part) => part.replace(/^[\w.-]+[=:]/, '').replace(/^"|"$/g, ''))
      .filter(({ length }) => length >= SHORTEST_PIECE);
    return [value, rest, pair, pair.replace(/^[^:]*:/, ''), ...parts];
  });
}

import { z } from 'zod';
import { looksLikeCredential } from '../../contract/credentials.js';
import { expecting } from '../../contract/fields.js';
import { nameOf } from '../../contract/issues.js';
import { parseRequest } from '../../notifier/requests.js';
import { NotifyError } from '../../runtime/errors.js';
import type { Settings } from '../../runtime/settings.js';
import { toSeconds } from '../../runtime/text.js';
import { readQuery } from '../input.js';
import type { Query } from './paths.js';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AGE =
  /^(\d+) *(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?)(?: ago)?$/i;
const UTC_TIME = /^(\d{4}-\d\d-\d\d)?(?:(?:^|[T ]+)(\d\d:\d\d)(:\d\d)?)? *(?:UTC|Z)?$/i;

export const looksSecret = (value: string): boolean => looksLikeCredential(value) || value.includes('whsec_');

/** The fields of a query or a form, trimmed and without the empty ones. A credential goes no further than this. */
export function readFields(fields: unknown, { adminToken, encryptionKeys }: Settings): Query {
  const entries = Object.entries(readQuery(fields)).map(([name, value]) => [name, value.trim()] as const);
  const secrets = [...adminToken, ...encryptionKeys];
  if (
    entries.flat().some((given) => looksSecret(given) || secrets.some((secret) => given.includes(secret)))
  ) {
    throw new NotifyError(
      'invalid_request',
      'That looks like a URL, a token or a key, so it was not looked up, and is not shown or logged. Use an id.',
    );
  }
  return Object.fromEntries(entries.filter(([, value]) => value !== ''));
}

/** Takes an age, or a time as the pages write it. A part that is left out is the first for `since`, and the last for `until`. */
function readTime(given: string | undefined, isEnd: boolean): string | undefined {
  if (given === undefined) return undefined;
  const [, count, ...units] = AGE.exec(given) ?? [];
  const length = UNIT_MS[units.join('').toLowerCase()];
  if (length !== undefined) return toSeconds(Math.max(0, Date.now() - Number(count) * length));

  const [, day, minute, second] = UTC_TIME.exec(given) ?? [];
  if ((day ?? minute) === undefined) return given;
  const clock = (minute ?? (isEnd ? '23:59' : '00:00')) + (second ?? (isEnd ? ':59' : ':00'));
  return `${day ?? toSeconds(Date.now()).slice(0, 10)}T${clock}Z`;
}

/** What is not understood here is the notifier's to read or refuse. */
export function readPeriod({ since, until }: Query): Record<'since' | 'until', string | undefined> {
  return { since: readTime(since, false), until: readTime(until, true) };
}

/** A misspelt filter that was ignored would show, or replay, more than was asked for. */
export function refuseOthers(query: Query, known: readonly string[]): void {
  const other = Object.keys(query).find((name) => !known.includes(name));
  if (other === undefined) return;
  throw new NotifyError('invalid_request', `${nameOf(other)}: is not known here; use ${known.join(', ')}.`);
}

export function readChoice<Choice extends string>(
  query: Query,
  name: string,
  choices: readonly Choice[],
): Choice | undefined {
  const schema = z.literal(choices, expecting(`one of ${choices.join(', ')}`)).optional();
  return parseRequest(schema, query[name]?.toLowerCase(), name);
}

import { parse } from 'node:querystring';
import { z } from 'zod';
import { looksLikeCredential } from '../../contract/credentials.js';
import { expecting, time } from '../../contract/fields.js';
import { nameOf } from '../../contract/issues.js';
import { parseRequest } from '../../operations/requests.js';
import { NotifyError } from '../../base/errors.js';
import type { Settings } from '../../base/settings.js';
import { toSeconds } from '../../base/text.js';
import { readQuery } from '../input.js';
import type { Query } from './paths.js';

const DAY_MS = 86_400_000;
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS };
const AGE =
  /^(\d+) *(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?)(?: ago)?$/i;
const UTC_TIME = /^(\d{4}-\d\d-\d\d)?(?:(?:^|[T ]+)(\d?\d:\d\d)(:\d\d)?)? *(?:UTC|Z)?$/i;

export const readForm = (body: unknown): object => (Buffer.isBuffer(body) ? parse(body.toString()) : {});

export const credentialRefusal = (): NotifyError =>
  new NotifyError(
    'invalid_request',
    'That looks like a URL, a token or a key, so it is not shown or logged. Use an id, or a part of a name.',
  );

/** The fields of a query or a form, trimmed and without the empty ones. A URL, token or key goes no further than this. */
export function readFields(fields: unknown, { adminToken, encryptionKeys }: Settings): Query {
  const entries = Object.entries(readQuery(fields)).map(([name, value]) => [name, value.trim()] as const);
  const secrets = [...adminToken, ...encryptionKeys];
  const isCredential = (given: string): boolean =>
    looksLikeCredential(given) || secrets.some((secret) => given.includes(secret));
  if (entries.flat().some(isCredential)) throw credentialRefusal();
  return Object.fromEntries(entries.filter(([, value]) => value !== ''));
}

/** An age or a time as the pages write it, in the notifier's form. A part left out is the first, or the last of an end. */
function spellOut(given: string, isEnd: boolean, notBefore: number): string {
  const [, count, ...units] = AGE.exec(given) ?? [];
  const length = /^now$/i.test(given) ? 0 : UNIT_MS[units.join('').toLowerCase()];
  if (length !== undefined) return toSeconds(Math.max(0, Date.now() - Number(count ?? 0) * length));

  const [, day, minute, second] = UTC_TIME.exec(given) ?? [];
  if ((day ?? minute) === undefined) return given;
  const clock =
    (minute?.padStart(5, '0') ?? (isEnd ? '23:59' : '00:00')) + (second ?? (isEnd ? ':59' : ':00'));
  if (day !== undefined) return `${day}T${clock}Z`;
  // At three in the morning, 23:00 was yesterday.
  const today = `${toSeconds(Date.now()).slice(0, 10)}T${clock}Z`;
  const yesterday = Date.parse(today) - DAY_MS;
  return Date.parse(today) > Date.now() && yesterday >= notBefore ? toSeconds(yesterday) : today;
}

function readTime(query: Query, name: 'since' | 'until', notBefore = 0): string | undefined {
  const given = query[name];
  if (given === undefined) return undefined;
  const { data } = time.safeParse(spellOut(given, name === 'until', notBefore));
  if (data !== undefined) return data;
  throw new NotifyError(
    'invalid_request',
    `${name}: must be an age, such as 2h, or a time in UTC, such as 08:30 or 2026-07-25 08:30.`,
  );
}

export function readPeriod(query: Query): Record<'since' | 'until', string | undefined> {
  const since = readTime(query, 'since');
  return { since, until: readTime(query, 'until', since === undefined ? 0 : Date.parse(since)) };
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

import type { DestinationPolicy } from '../../egress/policy.js';
import { TOO_LARGE } from '../limits.js';
import { readInboxCall, type Call } from '../read-call.js';
import { NotifyError } from '../../base/errors.js';
import { decodeUtf8, parseJson } from '../../base/json-text.js';

const MEND = "Make every string valid UTF-8, as PHP's JSON_INVALID_UTF8_SUBSTITUTE does.";

/** A job of the BullMQ inbox, or an entry of the stream. */
export interface Origin {
  source: 'job' | 'entry';
  id: string;
  enqueuedAt: number;
  /** How often it has been retried. */
  round?: number;
}

/** Its messages, or why it has none. */
export type Content = { data: unknown; refusal?: undefined } | { data?: unknown; refusal: string };

/** What can be known of it without Redis. It has no `call` if it is refused whole. */
export type Entry = Origin & { data: unknown } & ({ call: Call } | { call?: undefined; refusal: string });

export const tooLarge = (source: Origin['source']): Content => ({ refusal: `The ${source} ${TOO_LARGE}` });

export function readContent(source: Origin['source'], bytes: Buffer): Content {
  const [subject, text] = [`The ${source}'s data`, decodeUtf8(bytes)];
  if (text === undefined) return { refusal: `${subject} is not UTF-8; it may be Latin-1. ${MEND}` };
  if (text === '') {
    const cause =
      "which is what PHP's json_encode leaves when a string is not UTF-8 or a number is NAN or INF";
    return { refusal: `${subject} is empty, ${cause}. ${MEND}` };
  }
  const parsed = parseJson(text);
  if ('value' in parsed) return { data: parsed.value };
  return parsed.isTooLarge ? tooLarge(source) : { refusal: `${subject} is not valid JSON.` };
}

export interface EntryParts {
  policy: DestinationPolicy;
  /** How far Redis's clock is ahead of this machine's, which producers are taken to share. */
  clockSkewMs: () => number;
}

/** Redis stamps an entry. A job is stamped by its producer, and one that does so wrongly must not get it stuck. */
function timeOnRedis({ source, enqueuedAt }: Origin, { clockSkewMs }: EntryParts): number {
  if (source === 'entry') return enqueuedAt;
  return Math.min(enqueuedAt > 0 ? enqueuedAt : Infinity, Date.now()) + clockSkewMs();
}

export function readEntry(origin: Origin, { data = null, refusal }: Content, parts: EntryParts): Entry {
  const { source, id, enqueuedAt, round = 0 } = origin;
  try {
    if (refusal !== undefined) return { source, id, enqueuedAt, round, data, refusal };
    const call = readInboxCall(data, parts.policy, timeOnRedis(origin, parts));
    return { source, id, enqueuedAt, round, data, call };
  } catch (error) {
    if (!(error instanceof NotifyError)) throw error;
    return readEntry(origin, { data, refusal: error.message }, parts);
  }
}

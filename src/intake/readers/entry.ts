import { isUtf8 } from 'node:buffer';
import type { DestinationPolicy } from '../../egress/policy.js';
import { TOO_LARGE } from '../limits.js';
import { readInboxCall, type Call } from '../read-call.js';
import { NotifyError } from '../../base/errors.js';
import { parseJson } from '../../base/json-text.js';

const MEND = "Make every string valid UTF-8, as PHP's JSON_INVALID_UTF8_SUBSTITUTE does.";
const decoder = new TextDecoder();

/** A job of the BullMQ inbox, or an entry of the stream. */
export interface Origin {
  source: 'job' | 'entry';
  id: string;
  enqueuedAt: number;
  /** How often it has been retried. */
  round?: number;
}

/** Its messages, or why it has none. `isMended` says that U+FFFD stands for bytes that were not UTF-8. */
export interface Content {
  data?: unknown;
  refusal?: string;
  isMended?: boolean;
}

/** What can be known of it without Redis. It has no `call` if it is refused whole. */
export type Entry = Origin & { data: unknown } & ({ call: Call } | { call?: undefined; refusal: string });

export const tooLarge = (source: Origin['source']): Content => ({ refusal: `The ${source} ${TOO_LARGE}` });

export function readContent(source: Origin['source'], bytes: Buffer): Content {
  const [subject, text] = [`The ${source}'s data`, decoder.decode(bytes)];
  if (text === '') {
    const cause =
      "which is what PHP's json_encode leaves when a string is not UTF-8 or a number is NAN or INF";
    return { refusal: `${subject} is empty, ${cause}. ${MEND}` };
  }
  const parsed = parseJson(text);
  if ('value' in parsed) return { data: parsed.value, isMended: !isUtf8(bytes) };
  return parsed.isTooLarge ? tooLarge(source) : { refusal: `${subject} is not valid JSON in UTF-8.` };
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

export function readEntry(
  origin: Origin,
  { data = null, refusal, isMended }: Content,
  parts: EntryParts,
): Entry {
  const { source, id, enqueuedAt, round = 0 } = origin;
  try {
    if (refusal !== undefined) return { source, id, enqueuedAt, round, data, refusal };
    const call = readInboxCall(data, parts.policy, timeOnRedis(origin, parts), isMended);
    return { source, id, enqueuedAt, round, data, call };
  } catch (error) {
    if (!(error instanceof NotifyError)) throw error;
    return readEntry(origin, { data, refusal: error.message }, parts);
  }
}

import { z } from 'zod';
import { reasonSchema } from '../base/errors.js';
import type { Keyring } from '../store/channels/keyring.js';
import { redactMessages } from './redact.js';

const FORMAT = 1;
const MESSAGES_KEPT = 20;
// No channel can have this id, so sealed messages cannot pass for a channel's settings.
const SEALED_FOR = '\ninbox';

const recordSchema = z.strictObject({
  format: z.literal(FORMAT),
  /** Why the job, or a part of it, was refused. */
  refused: z.string().nullable(),
  /** The codes for which channels were refused, which does not fail the job. */
  refusedChannels: z.array(reasonSchema.shape.code).optional(),
  redacted: z.unknown(),
  /** The whole data, sealed, of a job that failed through no fault of its own and can be retried. */
  sealed: z.string().optional(),
});

/** What an inbox job's data is replaced with once it has been read. */
type InboxRecord = z.infer<typeof recordSchema>;

/** A finished job is kept for some time, so a long array keeps its length but only a few of its messages. */
function abridge(data: unknown, refusedIndexes: readonly number[]): unknown {
  if (!Array.isArray(data)) return data;
  const kept = new Set(
    [...refusedIndexes.slice(0, MESSAGES_KEPT), ...Array(MESSAGES_KEPT).keys()].slice(0, MESSAGES_KEPT),
  );
  return data.map((message: unknown, index) => (kept.has(index) ? message : null));
}

export function toInboxRecord(
  data: unknown,
  refused: string | null,
  refusedIndexes: readonly number[] = [],
): InboxRecord {
  return { format: FORMAT, refused, redacted: redactMessages(abridge(data, refusedIndexes)) };
}

export function toRetryableRecord(data: unknown, keyring: Keyring): InboxRecord {
  return { ...toInboxRecord(data, null), sealed: keyring.seal(SEALED_FOR, JSON.stringify(data)) };
}

export function unsealMessages(sealed: string, keyring: Keyring): unknown {
  return JSON.parse(keyring.open(SEALED_FOR, sealed));
}

export function asInboxRecord(data: unknown): InboxRecord | undefined {
  return typeof data === 'object' && data !== null && 'redacted' in data
    ? recordSchema.safeParse(data).data
    : undefined;
}

/** An inbox job's data as it may be shown, whether or not a worker has read it. */
export function showInboxData(data: unknown): unknown {
  return redactMessages(asInboxRecord(data)?.redacted ?? data);
}

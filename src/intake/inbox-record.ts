import { z } from 'zod';
import { redactMessages } from './redact.js';

const FORMAT = 1;

const recordSchema = z.strictObject({
  format: z.literal(FORMAT),
  /** Why the job, or a part of it, was refused. */
  refused: z.string().nullable(),
  redacted: z.unknown(),
});

/** What an inbox job's data is replaced with once it has been read. */
type InboxRecord = z.infer<typeof recordSchema>;

export function toInboxRecord(data: unknown, refused: string | null): InboxRecord {
  return { format: FORMAT, refused, redacted: redactMessages(data) };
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

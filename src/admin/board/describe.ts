import { z } from 'zod';
import type { RecordedDelivery } from '../../store/deliveries/history.js';
import type { Attempt } from '../../store/deliveries/job.js';
import { describeWait, type Waiting } from '../../store/deliveries/waiting.js';
import { shorten, toSeconds } from '../../base/text.js';

const MOST_NAME_LENGTH = 80;

/** For the jobs that differ from others of their state, most of them in their controls. */
export const LABELS = {
  foreign: 'not a delivery',
  retryable: 'can be retried',
  waiting: 'waiting',
  backingOff: 'backing off',
  refusedChannel: 'channel refused',
  misleading: 'would mislead',
};

/** Line breaks and direction marks in users' and receivers' text could pass for lines of our own. */
const oneLine = (text: string): string => text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();
const nameIn = (text: string): string => shorten(oneLine(text), MOST_NAME_LENGTH);
const timeIn = (time: string): string => toSeconds(Date.parse(time));

export function titleOf({ tenant, event, channel_id, test }: RecordedDelivery): string {
  const channel = channel_id === null ? 'no channel' : `channel ${nameIn(channel_id)}`;
  const owner = tenant === undefined ? '' : ` · tenant ${nameIn(tenant)}`;
  return `${test ? 'test' : event.type} · ${nameIn(event.job.name)} (job ${event.job.id}) · ${channel}${owner}`;
}

export function describeWaiting(waiting: Waiting): string {
  return describeWait(waiting) + (waiting.until === null ? '' : ` Not before ${timeIn(waiting.until)}.`);
}

export function describeAttempt({
  at,
  address,
  status,
  error,
  duration_ms,
  response,
  next_attempt_at,
}: Attempt): string {
  return [
    timeIn(at),
    oneLine(error?.message ?? `Delivered with HTTP ${String(status)}.`),
    `(${address === null ? '' : `${address}, `}${duration_ms} ms)`,
    ...(next_attempt_at === null ? [] : [`Next attempt at ${timeIn(next_attempt_at)}.`]),
    ...(response ? [`Response: ${oneLine(response)}`] : []),
  ].join(' ');
}

const jobSchema = z.object({ name: z.string() });
const messageSchema = z.union([
  z.array(z.unknown()).transform(({ length }) => `${length} ${length === 1 ? 'message' : 'messages'}`),
  z
    .object({ event: z.object({ job: jobSchema }) })
    .transform(({ event }) => `event · ${nameIn(event.job.name)}`),
  z.object({ job: jobSchema }).transform(({ job }) => `run report · ${nameIn(job.name)}`),
]);

/** A title from an inbox job's redacted data. Its own name is the producer's, and could be anything. */
export function titleOfMessages(shown: unknown): string {
  return messageSchema.safeParse(shown).data ?? 'malformed message';
}

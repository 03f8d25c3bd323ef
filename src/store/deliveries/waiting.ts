import { z } from 'zod';

export const waitReasons = [
  'queued',
  'paused',
  'backoff',
  'retry_after',
  'pace',
  'order',
  'busy',
  'shortage',
] as const;
export type WaitReason = (typeof waitReasons)[number];

export const waitingSchema = z.object({
  reason: z.enum(waitReasons),
  until: z.string().nullable().describe('It does not go before this time. Null where that is not known.'),
  cause: z.string().optional().describe("What is wrong on the service's side, if that holds it back."),
});

export type Waiting = z.infer<typeof waitingSchema>;

const WORDS: Record<WaitReason, string> = {
  queued: 'It waits for a worker.',
  paused: 'The deliveries queue is paused.',
  backoff: 'It waits to be tried again, as an attempt on its channel failed or could not be made.',
  retry_after: 'The receiver has asked for a pause.',
  pace: "It waits its turn within the provider's rate limit.",
  order: 'It waits for an older failure or recovery of its job.',
  busy: 'Its channel, host or tenant has no free slot.',
  shortage: "It waits, at no cost in attempts, for trouble on the service's side to end.",
};

/** Why a delivery waits, as a sentence. Each page writes the time in its own way. */
export const describeWait = ({ reason, cause }: Pick<Waiting, 'reason' | 'cause'>): string =>
  cause === undefined ? WORDS[reason] : `${WORDS[reason]} ${cause}`;

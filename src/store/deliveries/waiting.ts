import { z } from 'zod';

export const waitReasons = ['queued', 'paused', 'backoff', 'retry_after', 'pace', 'order', 'busy'] as const;
export type WaitReason = (typeof waitReasons)[number];

export const waitingSchema = z.object({
  reason: z.enum(waitReasons),
  until: z.string().nullable().describe('It does not go before this time. Null where that is not known.'),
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
};

/** Why a delivery waits, as a sentence. Each page writes the time in its own way. */
export const describeWait = ({ reason }: Pick<Waiting, 'reason'>): string => WORDS[reason];

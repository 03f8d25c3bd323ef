import { z } from 'zod';
import { sealedChannelSchema } from '../store/channels/opener.js';
import { reasonSchema } from '../base/errors.js';
import { jsonText, luaList } from '../redis/script.js';

const passSchema = z.object({
  verdict: z.literal('go'),
  /** Names this attempt, so that one which was taken over cannot report. */
  stamp: z.string(),
  attemptsSpent: z.number(),
  /** Set when the attempt comes before its backoff is over. It is then free, and the backoff stands. */
  dueInMs: z.number().optional(),
  /** The channel's last attempt timed out. */
  isHanging: z.boolean(),
  /** On a retry, the addresses of its latest attempts, oldest first. */
  triedBefore: luaList(z.string()).optional(),
  /** How many deliveries its channel has pending, if that is paced. */
  waiting: z.number().optional(),
  /** The most jobs that a digest may have, since one was refused. */
  digestLimit: z.number().optional(),
  channel: sealedChannelSchema.extend({ paceKey: z.string(), paceMs: z.number() }),
});

export type Pass = z.infer<typeof passSchema>;

export const answerSchema = z.discriminatedUnion('verdict', [
  passSchema,
  z.object({ verdict: z.literal('wait'), waitMs: z.number() }),
  z.object({ verdict: z.literal('refuse'), reason: jsonText(reasonSchema) }),
  // It ended earlier, and its worker died before telling BullMQ. There is a reason if it failed.
  z.object({ verdict: z.literal('ended'), reason: jsonText(reasonSchema).optional() }),
  // This worker's lock on the job has run out.
  z.object({ verdict: z.literal('lost') }),
]);

export type GateAnswer = z.infer<typeof answerSchema>;

import { z } from 'zod';
import type { Placement } from '../store/deliveries/job.js';
import type { Reason } from '../base/errors.js';
import { defineScript } from '../redis/script.js';

/** What an operator's change to one pending delivery takes. */
interface Steering {
  delivery: Placement & { id: string };
}

const resultSchema = z.enum(['done', 'finished', 'inFlight', 'inDigest']);
export type SteeringResult = z.infer<typeof resultSchema>;

export const cancelScript = defineScript<Steering & { reason: Reason }, SteeringResult>(
  'dispatch/cancel',
  resultSchema,
);

export const hastenScript = defineScript<Steering, SteeringResult>('dispatch/hasten', resultSchema);

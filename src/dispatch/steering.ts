import { z } from 'zod';
import type { Reason } from '../base/errors.js';
import { defineScript } from '../redis/script.js';

const cancelledSchema = z.object({
  count: z.int(),
  results: z.partialRecord(z.enum(['done', 'finished', 'inFlight', 'inDigest']), z.int()),
});
export type SteeringResults = z.infer<typeof cancelledSchema>['results'];

export const cancelScript = defineScript<
  { ids: string[]; reason: Reason; isDryRun?: boolean; bulk?: { reason: string | undefined } },
  z.infer<typeof cancelledSchema>
>('dispatch/cancel', cancelledSchema);

export const hastenScript = defineScript<{ id: string }, 'done' | 'finished'>(
  'dispatch/hasten',
  z.enum(['done', 'finished']),
);

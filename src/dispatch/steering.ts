import { z } from 'zod';
import type { Placement } from '../store/deliveries/job.js';
import type { Reason } from '../base/errors.js';
import { defineScript, luaList } from '../redis/script.js';

type Placed = Placement & { id: string };

const resultSchema = z.enum(['done', 'finished', 'inFlight', 'inDigest']);
export type SteeringResult = z.infer<typeof resultSchema>;

export const cancelScript = defineScript<
  { deliveries: Placed[]; reason: Reason; dooms?: true },
  SteeringResult[]
>('dispatch/cancel', luaList(resultSchema));

export const hastenScript = defineScript<{ delivery: Placed }, SteeringResult>(
  'dispatch/hasten',
  resultSchema,
);

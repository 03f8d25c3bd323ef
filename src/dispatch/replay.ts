import { z } from 'zod';
import { defineScript } from '../redis/script.js';

export const warningCodeSchema = z.enum(['newer_delivered', 'newer_in_flight', 'job_up', 'job_down']);

/** Why a replay would leave its reader with the wrong last word on a job. */
export const REPLAY_WARNINGS: Record<z.infer<typeof warningCodeSchema>, string> = {
  newer_delivered:
    'A newer alert or recovery of this job has reached the channel, so this one may mislead its reader.',
  newer_in_flight:
    'A newer alert or recovery of this job is being sent now, so this one may mislead its reader.',
  job_up: 'The job is no longer down, and no recovery is on its way, so this alert may mislead its reader.',
  job_down: 'The job is down again, so this recovery may mislead its reader.',
};

const outcomeSchema = z.object({
  count: z.int(),
  results: z.partialRecord(z.enum(['replayed', 'skipped', 'unfinished', 'changed']), z.int()),
  warning: warningCodeSchema.optional(),
});

interface Replay {
  ids: string[];
  isSuperseded: boolean | undefined;
  isDryRun: boolean;
  skipsMisleading: boolean;
  asOf: number | undefined;
  bulk?: { reason: string | undefined; until: number | undefined };
}

export const replayScript = defineScript<Replay, z.infer<typeof outcomeSchema>>(
  'dispatch/replay',
  outcomeSchema,
);

import { z } from 'zod';
import type { Placement } from '../store/deliveries/job.js';
import { defineScript, luaList } from '../redis/script.js';

// `replayedLate`: a later event was on its way at that moment, or it is a recovery and the job is down again.
const resultSchema = z.enum(['replayed', 'replayedLate', 'superseded', 'unfinished']);

interface Replay {
  deliveries: (Placement & { id: string; isSuperseded: boolean })[];
  skipsSuperseded: boolean;
  isDryRun: boolean;
}

export const replayScript = defineScript<Replay, z.infer<typeof resultSchema>[]>(
  'dispatch/replay',
  luaList(resultSchema),
);

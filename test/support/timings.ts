import type { Timings } from '../../src/base/timings.js';

/** What every worker in a test starts with. Its locks keep their length, so a crowded machine cannot cost it one. */
export const BRISK: Partial<Timings> = {
  heartbeatMs: 250,
  upkeepMs: 250,
  reviewMs: 250,
  readerRestMs: 250,
  stallCheckMs: 500,
};

/** For a worker that is going to be killed or frozen: others soon take over what it held. */
export const SHORT_LOCKS: Partial<Timings> = { lockMs: 2000, readerLeaseMs: 1500 };

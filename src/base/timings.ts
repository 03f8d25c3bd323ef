/** A worker's fixed waits. They are no settings: only tests have reason to change them. */
export const TIMINGS = {
  /** A killed worker's deliveries run again after this and at most two checks. */
  lockMs: 15_000,
  stallCheckMs: 2000,
  /** Short, as a killed reader stops the inbox or the stream until this has run out. */
  readerLeaseMs: 5000,
  /** How long a reader rests after trouble of its own. */
  readerRestMs: 1000,
  heartbeatMs: 2500,
  upkeepMs: 5000,
  /** How often it looks for incidents that are due. */
  reviewMs: 2500,
  /** How long a worker that hears of no work waits before it looks anyway. */
  idleMs: 5000,
  /** How long a stopping worker waits for Redis, beyond the timeout of an attempt. */
  shutdownMarginMs: 5000,
};

export type Timings = typeof TIMINGS;

import { z } from 'zod';
import { NotifyError } from '../base/errors.js';

// WAIT holds up every command behind it on its connection, and a call must fail within five seconds.
export const LONGEST_WAIT_MS = 500;
/** For a replica that there may not be. */
const TRIAL_MS = 100;
const COUNT_AGAIN_MS = 1000;
const TRY_AGAIN_MS = 10_000;
/** One that has left may have been promoted by Sentinel, while this primary takes writes that will be lost. */
const PATIENCE_WITH_GONE_MS = 5000;
/** Redis drops a silent one after this by default. One that only lags must not stop all alerts for good either. */
const PATIENCE_WITH_CONNECTED_MS = 60_000;

/** One connection's view of a primary. */
interface Primary {
  hasSentinel: boolean;
  /** Its connected replicas, if it tells. */
  count(): Promise<number | undefined>;
  /** How many of them have all writes so far, once one has or the time is up. */
  wait(longestMs: number): Promise<number>;
}

export function unconfirmed(why: string): NotifyError {
  return new NotifyError('unavailable', `${why} It may have taken effect; repeating it is safe.`);
}

const denialSchema = z.object({
  command: z.object({ name: z.literal('wait') }),
  // The exception is a demoted primary's answer.
  message: z.string().regex(/^(NOPERM|ERR) (?!WAIT cannot be used with)/),
});

/** Whether the server lacks WAIT, or does not allow it. */
export const isWaitDenied = (error: unknown): boolean => denialSchema.safeParse(error).success;

/**
 * Gives a check, for after a write, that throws unless a replica has the write or there is none to wait for.
 * clients/php/NotifyClient.php follows the same rules.
 */
export function watchReplicas(primary: Primary, now: () => number): () => Promise<void> {
  let hasConfirmed = false;
  let missedAt: number | undefined;
  let lookAt = -Infinity;

  function goOnFor(milliseconds: number): void {
    hasConfirmed = false;
    lookAt = now() + milliseconds;
  }

  async function check(): Promise<void> {
    const counted = hasConfirmed ? 1 : await primary.count();
    if (counted === 0) {
      missedAt = undefined;
      goOnFor(COUNT_AGAIN_MS);
    } else if ((await primary.wait(counted === undefined ? TRIAL_MS : LONGEST_WAIT_MS)) > 0) {
      [hasConfirmed, missedAt] = [true, undefined];
    } else {
      const connected = await primary.count();
      const missedMs = now() - (missedAt ??= now());
      if (connected && missedMs < PATIENCE_WITH_CONNECTED_MS)
        throw unconfirmed("Redis's replica is connected, but did not confirm the request in time.");
      if (counted && (primary.hasSentinel || connected === undefined) && missedMs < PATIENCE_WITH_GONE_MS)
        throw unconfirmed('Redis has just lost its replica, so a failover may be under way.');
      if (!connected) missedAt = undefined;
      goOnFor(connected === 0 ? COUNT_AGAIN_MS : TRY_AGAIN_MS);
    }
  }

  return async () => {
    if (now() < lookAt) return;
    await check().catch((error: unknown) => {
      if (!isWaitDenied(error)) throw error;
      goOnFor(TRY_AGAIN_MS);
    });
  };
}

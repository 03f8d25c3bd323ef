import { NotifyError } from '../base/errors.js';
import { readRedisInfo } from '../redis/info.js';
import type { Store } from '../redis/connection.js';

/** Shares of Redis's maxmemory. The inbox is read for longer, as its producers cannot be told to stop. */
export const MEMORY_SHARES = { everyRun: 0.75, producer: 0.8, inbox: 0.9, idleInbox: 0.97, fullStream: 1.05 };

const LOOK_AGAIN_MS = 1000;

/** Throws `unavailable` unless `bytes` more will fit. Gives the room left for every-run events, if there is a limit. */
export type HeadroomCheck = (bytes: number) => Promise<number | undefined>;

/** A full Redis stops the workers too, so intake stops first, at this share of its maxmemory. */
export function createHeadroomCheck(store: Store, share: number): HeadroomCheck {
  let allowance = 0;
  let everyRunRoom = Infinity;
  let lookedAt = -Infinity;
  let looking: Promise<void> | undefined;

  async function look(): Promise<void> {
    const { usedBytes = 0, maxBytes = 0 } = await readRedisInfo(store);
    const room = maxBytes === 0 ? Infinity : maxBytes * share - usedBytes;
    // Other producers are filling the same room, so only a part of it is spent before looking again.
    allowance = room / 4;
    everyRunRoom = room - maxBytes * (share - MEMORY_SHARES.everyRun);
    lookedAt = performance.now();
  }

  return async (bytes) => {
    if (looking !== undefined || bytes > allowance || performance.now() - lookedAt > LOOK_AGAIN_MS) {
      // Shared, so that calls made together keep their order.
      looking ??= look().finally(() => (looking = undefined));
      await looking;
      if (bytes > allowance * 4) {
        throw new NotifyError(
          'unavailable',
          `Redis has reached ${Math.round(share * 100)}% of its maxmemory, so no more messages are taken. Raise the limit or keep less history, then send them again.`,
        );
      }
    }
    allowance -= bytes;
    everyRunRoom -= bytes;
    return everyRunRoom === Infinity ? undefined : everyRunRoom;
  };
}

import { z } from 'zod';
import { NotifyError } from '../base/errors.js';
import { readRedisInfo } from '../redis/info.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';

/**
 * Shares of Redis's maxmemory. From `short` the largest tenants give way, so as to stay under `shared`. The inbox is read
 * for longer than calls are taken, as its producers cannot be told to stop.
 */
export const MEMORY_SHARES = {
  short: 0.6,
  shared: 0.75,
  producer: 0.8,
  inbox: 0.9,
  idleInbox: 0.97,
  fullStream: 1.05,
};

// Redis does not grow so far past its limit. That was set too low, and a slip must not cost all the history.
const MISTAKEN_SHARE = 1.25;
const LOOK_AGAIN_MS = 1000;
const LONGEST_LOOK_MS = 500;
// Of maxmemory. With no room left to share, a look after every message would cost more than it guards.
const LEAST_ALLOWANCE = 0.002;

const giveWayScript = defineScript<object, boolean>('intake/give-way', z.boolean());

interface Memory {
  usedBytes: number;
  /** 0 when there is no limit, or Redis does not tell it. */
  maxBytes: number;
}

/** Has the largest tenants give way while Redis is short, until `hasTime` says no more. Gives the memory then. */
export async function makeRoom(store: Store, hasTime: () => boolean): Promise<Memory> {
  for (let isFirst = true; ; isFirst = false) {
    const { usedBytes = 0, maxBytes = 0 } = await readRedisInfo(store);
    const isShort = usedBytes > maxBytes * MEMORY_SHARES.short && usedBytes < maxBytes * MISTAKEN_SHARE;
    const isFull = usedBytes > maxBytes * MEMORY_SHARES.producer;
    const roomBytes = Math.max(0, Math.floor(maxBytes * MEMORY_SHARES.shared - usedBytes));
    const hasMore = await giveWayScript(store, { maxBytes, isShort, isFull, roomBytes, isFirst });
    if (!hasMore || !hasTime()) return { usedBytes, maxBytes };
  }
}

/** Makes room, and throws `unavailable` unless `bytes` more will fit. */
export type HeadroomCheck = (bytes: number) => Promise<void>;

/** A full Redis stops the workers too, so intake stops first, at this share of its maxmemory. */
export function createHeadroomCheck(store: Store, share: number): HeadroomCheck {
  let [room, allowance, lookedAt] = [0, 0, -Infinity];
  let looking: Promise<void> | undefined;

  async function look(): Promise<void> {
    const deadline = performance.now() + LONGEST_LOOK_MS;
    const { usedBytes, maxBytes } = await makeRoom(store, () => performance.now() < deadline);
    const roomTo = (limit: number): number => (maxBytes === 0 ? Infinity : maxBytes * limit - usedBytes);
    room = roomTo(share);
    // Other producers are filling the same room, so only a part of it is spent before looking again.
    allowance = Math.min(room / 4, Math.max(roomTo(MEMORY_SHARES.shared) / 4, maxBytes * LEAST_ALLOWANCE));
    lookedAt = performance.now();
  }

  return async (bytes) => {
    if (looking !== undefined || bytes > allowance || performance.now() - lookedAt > LOOK_AGAIN_MS) {
      // Shared, so that calls made together keep their order.
      looking ??= look().finally(() => (looking = undefined));
      await looking;
      if (bytes > room) {
        throw new NotifyError(
          'unavailable',
          `Redis has reached ${Math.round(share * 100)}% of its maxmemory, so nothing more is taken. Raise the limit, then try again.`,
        );
      }
    }
    allowance -= bytes;
    room -= bytes;
  };
}

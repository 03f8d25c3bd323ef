import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { pruneHistory, tidyIndex } from '../deliveries/retention.js';
import type { Gate } from '../gate/gate.js';
import { reconcileScript } from '../gate/reconcile.js';
import type { Complain } from '../runtime/logger.js';
import type { Store } from '../runtime/redis.js';
import { defineScript } from '../runtime/script.js';
import type { Settings } from '../runtime/settings.js';

const INTERVAL_MS = 1000;
const PRESUMED_DEAD_MS = 10_000;

// It sets the queues' options each time, so that they come back after Redis has lost its data.
const heartbeatScript = defineScript<{ worker: string; isLeaving: boolean }, boolean>(
  z.boolean(),
  `local workers, slots = fleetKey('workers'), 0
  call('ZREMRANGEBYSCORE', workers, '-inf', now)
  if input.isLeaving then call('ZREM', workers, input.worker)
  else call('ZADD', workers, now + ${PRESUMED_DEAD_MS}, input.worker) end
  for _, worker in ipairs(call('ZRANGE', workers, 0, -1)) do slots = slots + string.match(worker, '%d+$') end
  call('SET', fleetKey('slots'), slots)
  call('HSET', inboxKey('meta'), 'concurrency', 1, 'opts.maxLenEvents', 1000)
  call('HSET', queueKey('meta'), 'opts.maxLenEvents', 1000)
  return true`,
);

interface Upkeep {
  /** Settles once Redis knows of this worker, or the worker has been stopped. */
  joined: Promise<void>;
  stop(): Promise<void>;
}

/** A worker's chores, once a second: its heartbeat, the gate's checks and the pruning of history. */
export function startUpkeep(store: Store, settings: Settings, gate: Gate, complain: Complain): Upkeep {
  const worker = `${randomUUID()} ${settings.concurrency}`;
  const stopping = new AbortController();
  const { signal } = stopping;
  const rest = (): Promise<void> => sleep(INTERVAL_MS, undefined, { signal }).catch(() => undefined);

  async function tryTo(what: string, chore: () => Promise<unknown>): Promise<boolean> {
    try {
      await chore();
      return true;
    } catch (error) {
      if (!signal.aborted) complain(`could not ${what}`, error);
      return false;
    }
  }

  const beat = (): Promise<boolean> =>
    tryTo('send a heartbeat', () => heartbeatScript(store, { worker, isLeaving: signal.aborted }));

  async function prune(): Promise<void> {
    const deadline = performance.now() + INTERVAL_MS;
    while ((await pruneHistory(store, settings)) && performance.now() < deadline);
    await tidyIndex(store, {});
  }

  async function join(): Promise<void> {
    while (!(await beat()) && !signal.aborted) await rest();
  }

  async function repeat(): Promise<void> {
    while (!signal.aborted) {
      await Promise.all([
        beat(),
        tryTo('sweep the gate', () => gate.sweep()),
        tryTo('reconcile pending deliveries', () => reconcileScript(store, { workerClock: Date.now() })),
        tryTo('prune history', prune),
      ]);
      await rest();
    }
  }

  const joined = join();
  const repeating = joined.then(repeat);
  return {
    joined,
    async stop() {
      stopping.abort();
      await repeating;
      await beat();
    },
  };
}

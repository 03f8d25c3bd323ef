import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Keyring } from '../store/channels/keyring.js';
import { createPaceKeyUpgrade } from '../store/channels/rotation.js';
import { createCountMender, pruneHistory, tidyIndex } from '../store/deliveries/retention.js';
import type { Gate } from '../dispatch/gate.js';
import { tidyIncidents } from '../store/incidents/incidents.js';
import { keepFewEvents } from '../redis/queues/internals.js';
import type { Queues } from '../redis/queues/queues.js';
import type { Complain } from '../base/logger.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import type { Settings } from '../base/settings.js';
import type { Timings } from '../base/timings.js';
import { createSettler } from '../operations/settling/settle.js';

// These only mend, so they must not take all of Redis when it holds very much.
const [MOST_SWEEPS, MOST_SCANS] = [5, 50];

const heartbeatScript = defineScript<{ worker: string; isLeaving: boolean }, boolean>(
  'worker/heartbeat',
  z.boolean(),
);

interface UpkeepParts {
  settings: Settings;
  timings: Timings;
  store: Store;
  queues: Queues;
  keyring: Keyring;
  gate: Gate;
  complain: Complain;
}

interface Upkeep {
  /** Settles once Redis knows of this worker, or the worker has been stopped. */
  joined: Promise<void>;
  stop(): Promise<void>;
}

/** A worker's chores, once a second: its heartbeat, the gate's checks and the pruning of history. */
export function startUpkeep(parts: UpkeepParts): Upkeep {
  const { settings, timings, store, queues, keyring, gate, complain } = parts;
  const worker = `${randomUUID()} ${settings.concurrency}`;
  const stopping = new AbortController();
  const { signal } = stopping;
  const rest = (): Promise<void> => sleep(timings.upkeepMs, undefined, { signal }).catch(() => undefined);
  const upgradePaceKeys = createPaceKeyUpgrade(store, keyring);
  const mendCounts = createCountMender(store);
  const settleTenants = createSettler({ store, keyring, settings });

  async function tryTo(what: string, chore: () => Promise<unknown>): Promise<boolean> {
    try {
      await chore();
      return true;
    } catch (error) {
      if (!signal.aborted) complain(`could not ${what}`, error);
      return false;
    }
  }

  /** Takes bounded steps for as long as they say that there is more, within one interval. */
  async function inSteps(step: () => Promise<boolean>, mostSteps = Infinity): Promise<void> {
    const deadline = performance.now() + timings.upkeepMs;
    for (let count = 1; (await step()) && count < mostSteps && performance.now() < deadline; count++);
  }

  // The queues' options are set each time, so that they come back after Redis has lost its data.
  const beat = (): Promise<boolean> =>
    tryTo('send a heartbeat', () =>
      Promise.all([
        queues.inbox.setGlobalConcurrency(1),
        keepFewEvents(queues.inbox),
        keepFewEvents(queues.deliveries),
        heartbeatScript(store, { worker, isLeaving: signal.aborted }),
      ]),
    );

  async function join(): Promise<void> {
    while (!(await beat()) && !signal.aborted) await rest();
  }

  async function repeat(): Promise<void> {
    while (!signal.aborted) {
      await Promise.all([
        beat(),
        tryTo('catch up on changed channels', () => inSteps(() => gate.catchUp())),
        tryTo('end what digests have covered', () => inSteps(() => gate.cover())),
        tryTo('sweep the gate', () => inSteps(() => gate.sweep(), MOST_SWEEPS)),
        tryTo('reconcile pending deliveries', () => gate.reconcile()),
        tryTo('prune history', () => inSteps(() => pruneHistory(store, settings))),
        tryTo('tidy the index', () => tidyIndex(store)),
        tryTo('tidy the list of incidents', () => inSteps(() => tidyIncidents(store), MOST_SCANS)),
        tryTo('mend the pending counts', () => inSteps(mendCounts)),
        tryTo('finish a change to a tenant', () => inSteps(settleTenants)),
        tryTo('upgrade stored channels', () => inSteps(upgradePaceKeys)),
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

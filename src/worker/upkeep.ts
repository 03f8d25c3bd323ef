import { rest } from '../base/deadline.js';
import type { Complain } from '../base/logger.js';
import type { Settings } from '../base/settings.js';
import type { Timings } from '../base/timings.js';
import { checkPending } from '../dispatch/turn.js';
import { reviewIncidents } from '../intake/alerting/alerting.js';
import { makeRoom } from '../intake/headroom.js';
import { createSettler } from '../operations/settling/settle.js';
import type { Store } from '../redis/connection.js';
import type { Keyring } from '../store/channels/keyring.js';
import { pruneHistory, tidyIndex } from '../store/deliveries/retention.js';
import { createJobPruner } from '../store/jobs/jobs.js';
import { rankTenants } from '../store/tenants/tenants.js';
import type { Processor } from './processor.js';

// Of the rounds, those in which the chores that can wait are done too.
const RARELY = 12;

interface UpkeepParts {
  settings: Settings;
  timings: Timings;
  store: Store;
  keyring: Keyring;
  processor: Processor;
  complain: Complain;
}

/** A worker's chores: reviewing incidents, expiring deliveries, pruning, and finishing what a caller that died has left. */
export function startUpkeep(parts: UpkeepParts): { stop(): Promise<void> } {
  const { settings, timings, store, processor, complain } = parts;
  const stopping = new AbortController();
  const { signal } = stopping;
  const [settleTenants, pruneJobs] = [createSettler(parts), createJobPruner(store)];

  async function tryTo(what: string, chore: () => Promise<unknown>): Promise<void> {
    await chore().catch((error: unknown) => {
      if (!signal.aborted) complain(`could not ${what}`, error);
    });
  }

  /** The result says whether there is time left of one interval. */
  function startInterval(): () => boolean {
    const deadline = performance.now() + timings.upkeepMs;
    return () => performance.now() < deadline && !signal.aborted;
  }

  /** Takes bounded steps for as long as they say that there is more. */
  async function inSteps(step: () => Promise<boolean>): Promise<void> {
    const hasTime = startInterval();
    while ((await step()) && hasTime());
  }

  async function check(): Promise<void> {
    processor.noteFailures((await checkPending(store, { lockMs: timings.lockMs })).failed);
  }

  async function repeat(): Promise<void> {
    for (let round = 0; !signal.aborted; round++) {
      await Promise.all([
        tryTo('check pending deliveries', check),
        tryTo('prune history', () => inSteps(() => pruneHistory(store, settings))),
        tryTo('make room', () => makeRoom(store, startInterval())),
        round % RARELY === 0 && tryTo('rank tenants', () => rankTenants(store, { rechecks: true })),
        tryTo('finish a change to a tenant', () => inSteps(settleTenants)),
        tryTo('tidy the index', () => tidyIndex(store)),
        round % RARELY === 0 && tryTo('prune jobs', pruneJobs),
        rest(timings.upkeepMs, signal),
      ]);
    }
  }

  async function review(): Promise<void> {
    while (!signal.aborted) {
      await Promise.all([
        tryTo('review incidents', () => inSteps(() => reviewIncidents(store))),
        rest(timings.reviewMs, signal),
      ]);
    }
  }

  const repeating = Promise.all([repeat(), review()]);
  return {
    async stop() {
      stopping.abort();
      await repeating;
    },
  };
}

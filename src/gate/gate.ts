import { placementOf, type DeliveryData } from '../deliveries/job.js';
import type { Store } from '../runtime/redis.js';
import type { Settings } from '../runtime/settings.js';
import { enterScript, type GateAnswer, type Pass } from './enter.js';
import { leaveScript, type Report } from './leave.js';
import type { GateContext } from './lines.js';
import { advanceScript, sweepScript } from './sweep.js';

const LEASE_MARGIN_MS = 5000;
const LONGEST_PROBE_GAP_MS = 60_000;
const LONGEST_HOLD_MS = 72 * 3_600_000;

export interface Gate {
  /** May this delivery go now? `token` is the worker's BullMQ lock on it. */
  enter(id: string, data: DeliveryData, token: string): Promise<GateAnswer>;
  /** Records the attempt and wakes whoever is next. Answers whether the next attempt should come early. */
  leave(id: string, data: DeliveryData, pass: Pass, report: Report): Promise<boolean>;
  /** To be called once a delivery that was told to wait is in BullMQ's delayed set. */
  parked(data: DeliveryData): Promise<unknown>;
  sweep(): Promise<unknown>;
}

/** A delivery that is still held back after `longestHoldMs` fails as `expired`. */
export function createGate(store: Store, settings: Settings, longestHoldMs = LONGEST_HOLD_MS): Gate {
  const context = (): GateContext => ({
    channelConcurrency: settings.channelConcurrency,
    workerClock: Date.now(),
  });

  return {
    enter: (id, data, token) =>
      enterScript(store, {
        id,
        token,
        refusal: data.refusal,
        isTest: data.isTest === true,
        leaseMs: settings.timeoutMs + LEASE_MARGIN_MS,
        longestHoldMs,
        ...placementOf(data),
        ...context(),
      }),

    leave: (id, data, { stamp, isPooled, channel }, report) =>
      leaveScript(store, {
        id,
        stamp,
        isPooled,
        revision: channel.revision,
        paceKey: channel.paceKey,
        paceMs: channel.paceMs,
        probeBaseMs: settings.backoffBaseMs,
        probeMaxMs: Math.min(settings.backoffMaxMs, LONGEST_PROBE_GAP_MS),
        ...placementOf(data),
        ...context(),
        ...report,
      }),

    parked: ({ channel }) => advanceScript(store, { channel, ...context() }),
    sweep: () => sweepScript(store, context()),
  };
}

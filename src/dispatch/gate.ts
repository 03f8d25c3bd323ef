import { z } from 'zod';
import { placementOf, type DeliveryData, type Placement } from '../store/deliveries/job.js';
import type { Outcome } from '../providers/provider.js';
import { providerLimits } from '../providers/registry.js';
import { batched, batchResultsSchema, type BatchResult } from '../redis/batch.js';
import type { Reason } from '../base/errors.js';
import { nameIn } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import type { Settings } from '../base/settings.js';
import { answerSchema, type GateAnswer, type Pass } from './answer.js';
import type { Waiting } from './gather.js';

export const TEST_WAIT_MS = 15_000;
export const MOST_FAULTS = 3;

const LEASE_MARGIN_MS = 5000;
const LONGEST_PROBE_GAP_MS = 60_000;
const LONGEST_HOLD_MS = 72 * 3_600_000;
const NOWHERE: Placement = { channel: '', job: '', isOrdered: false };

/** How an attempt ended, as far as the gate cares. `reason` and `attempt` are JSON, stored as they are. */
export interface Report {
  /** `postponed`: the trouble was ours, so nothing is learned or spent. */
  outcome: Outcome['kind'] | 'postponed';
  reason?: string | undefined;
  attempt?: string;
  /** Set when the delivery goes on; otherwise it ends here. */
  retryInMs?: number | undefined;
  attemptsSpent?: number;
  pauseMs?: number | undefined;
  pausesProvider?: boolean | undefined;
  /** A permanent failure that any message would meet. */
  isAboutDestination?: boolean | undefined;
  /** The attempt held its slot for long, whatever came of it. */
  isSlow?: boolean;
  /** The channel's type, if the answer counts toward its provider's limit on invalid requests. */
  invalidFor?: string | undefined;
  /** Set when a digest was delivered. */
  digest?: { id: string; others: readonly Waiting[] } | undefined;
  /** The pass's `digestLimit` from now on. False lifts it. */
  digestLimit?: number | false | undefined;
}

export interface Gate {
  /** May this delivery go now? `token` is the worker's BullMQ lock on it. */
  enter(id: string, data: DeliveryData, token: string): Promise<GateAnswer>;
  /** Records the attempt and wakes whoever is next. Answers whether the next attempt should come early. */
  leave(id: string, data: DeliveryData, pass: Pass, report: Report): Promise<boolean>;
  /** To be called once a delivery that was told to wait is among BullMQ's delayed jobs. */
  parked(data: DeliveryData): Promise<unknown>;
  /** Ends some of what a digest has covered: on this delivery's channel, or on any. Says whether there may be more. */
  cover(data?: DeliveryData): Promise<boolean>;
  /** Counts an error that will recur. Answers whether the delivery has now failed, for this reason. */
  countFault(id: string, data: DeliveryData | undefined, token: string, reason: Reason): Promise<boolean>;
  /** Mends lost wake-ups. Like `catchUp`, it does a bounded part and says whether there may be more. */
  sweep(): Promise<boolean>;
  /** Lets go of what waits for channels that were changed or have recovered. */
  catchUp(): Promise<boolean>;
  /** Mends what a failover has left half written. */
  reconcile(): Promise<unknown>;
}

const enterScript = defineScript<object, BatchResult[]>('dispatch/enter', batchResultsSchema);
const leaveScript = defineScript<object, BatchResult[]>('dispatch/leave', batchResultsSchema);
const parkedScript = defineScript<object, BatchResult[]>('dispatch/parked', batchResultsSchema);
const coverScript = defineScript<object, boolean>('dispatch/cover', z.boolean());
const countFaultScript = defineScript<object, boolean>('dispatch/count-fault', z.boolean());
const sweepScript = defineScript<object, boolean>('dispatch/sweep', z.boolean());
const catchUpScript = defineScript<object, boolean>('dispatch/catch-up', z.boolean());
const reconcileScript = defineScript<object, boolean>('dispatch/reconcile', z.boolean());

export function slotLimitsOf(settings: Settings): object {
  return {
    channel: settings.channelConcurrency,
    tenant: settings.tenantConcurrency,
    providers: providerLimits,
  };
}

function coveredBy({ id, others }: NonNullable<Report['digest']>): object {
  return { id, covered: others.map((other) => JSON.stringify({ id: other.id, ...placementOf(other.data) })) };
}

export function createGate(store: Store, settings: Settings): Gate {
  const { timeoutMs, backoffBaseMs, backoffMaxMs } = settings;
  const limits = slotLimitsOf(settings);
  const leaseMs = timeoutMs + LEASE_MARGIN_MS;
  const probeGap = { baseMs: backoffBaseMs, maxMs: Math.min(backoffMaxMs, LONGEST_PROBE_GAP_MS) };

  const enter = batched(answerSchema, (calls: object[]) =>
    enterScript(store, {
      limits,
      leaseMs,
      longestHoldMs: LONGEST_HOLD_MS,
      testWaitMs: TEST_WAIT_MS,
      calls,
    }),
  );
  const leave = batched(z.boolean(), (calls: object[]) => leaveScript(store, { limits, probeGap, calls }));
  const parked = batched(z.unknown(), (calls: string[]) => parkedScript(store, { limits, calls }));

  return {
    enter: (id, data, token) =>
      enter({ id, token, refusal: data.refusal, isTest: data.isTest, ...placementOf(data) }),

    leave: (id, data, { stamp, channel: { revision, paceKey, paceMs } }, report) =>
      leave({
        id,
        stamp,
        revision,
        paceKey,
        paceMs,
        ...placementOf(data),
        ...report,
        digest: report.digest && coveredBy(report.digest),
      }),

    parked: ({ tenant, channel }) => parked(nameIn(tenant, channel)),
    cover: (data) => coverScript(store, { limits, channel: data && nameIn(data.tenant, data.channel) }),

    countFault: (id, data, token, reason) =>
      countFaultScript(store, {
        limits,
        token,
        mostFaults: MOST_FAULTS,
        reason: JSON.stringify(reason),
        delivery: { id, ...(data ? placementOf(data) : NOWHERE) },
      }),

    sweep: () => sweepScript(store, { limits }),
    catchUp: () => catchUpScript(store, { limits }),
    reconcile: () => reconcileScript(store, {}),
  };
}

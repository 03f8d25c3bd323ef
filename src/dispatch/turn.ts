import { z } from 'zod';
import { reasonSchema, type Reason } from '../base/errors.js';
import type { Settings } from '../base/settings.js';
import type { Extent } from '../egress/shortage.js';
import { relayLimits } from '../providers/email/limits.js';
import type { Outcome } from '../providers/provider.js';
import { providerLimits } from '../providers/registry.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';
import { sealedChannelSchema } from '../store/channels/opener.js';
import type { Placement } from '../store/deliveries/job.js';

export const MOST_FAULTS = 3;

// What an attempt may take beyond its timeout, to be prepared and recorded.
const ATTEMPT_MARGIN_MS = 5000;
const LONGEST_PROBE_GAP_MS = 60_000;
const FEWEST_HOST_SLOTS = 8;

const claimSchema = z.object({
  id: z.string(),
  /** The job's data, as text. */
  data: z.string(),
  /** How often the job has been started, which names this attempt. */
  starts: z.number(),
  /** The limits of which it holds a slot. */
  held: luaList(z.string()),
  attemptsSpent: z.number().default(0),
  /** Set when the attempt comes before its backoff is over. It is then free, and the backoff stands. */
  dueInMs: z.number().optional(),
  /** On a retry, the addresses of its latest attempts, oldest first. */
  triedBefore: luaList(z.string()).optional(),
  /** How many deliveries its channel has pending, if that is paced. */
  waiting: z.number().optional(),
  /** Its channel is sent no more for a while after this message. */
  isLastOfRation: z.boolean().optional(),
  /** On the fleet's clock, if its channel is paced. */
  claimedAt: z.number().optional(),
  /** The most jobs that a digest may have, since one was refused. */
  digestLimit: z.number().optional(),
  /** Its channel keeps hanging or failing. */
  isPooled: z.boolean().optional(),
  /** It has met a refusal that may have been about us, or about its own words. */
  isDoubted: z.boolean().optional(),
  /** Its channel has been refused again and again while others got through. */
  isSingledOut: z.boolean().optional(),
  hasStalled: z.boolean().optional(),
  channel: sealedChannelSchema.extend({ paceKey: z.string(), paceMs: z.number() }),
});

/** A delivery that may go now, and whose job this worker has locked. */
export type Claim = z.infer<typeof claimSchema>;

const failuresSchema = luaList(
  z.object({
    delivery_id: z.string(),
    tenant: z.string().optional(),
    channel_id: z.string(),
    job_id: z.coerce.number().optional(),
    event_id: z.string().optional().catch(undefined),
    traceparent: z.string().optional().catch(undefined),
    wasAttempted: z.boolean(),
    reason: reasonSchema.catch({ code: 'internal_error', message: 'Its reason cannot be read.' }),
  }),
);

/** The deliveries that have just failed for good. */
export type Failures = z.infer<typeof failuresSchema>;

/** What a response means for others than its own delivery. */
export interface Consequences {
  /** How long the destination rests. */
  pauseMs?: number | undefined;
  pausesProvider?: boolean | undefined;
  /** The answer counts toward its provider's limit on invalid requests. */
  isInvalid?: boolean | undefined;
  /** Who else would meet the same refusal. */
  extent?: Extent | undefined;
  /** The claim's `digestLimit` from now on. False lifts it. */
  digestLimit?: number | false | undefined;
}

/** A request was made. */
interface Attempted extends Consequences {
  outcome: Outcome['kind'];
  /** Its line in the job's log. */
  attempt: string;
  reason: Reason | undefined;
  attemptsSpent: number;
  /** Set when the delivery goes on; otherwise it ends here. */
  retryInMs?: number | undefined;
  /** A permanent failure that any message would meet. */
  isAboutDestination?: boolean | undefined;
  isSlow?: boolean | undefined;
  /** It uses up none of its tenant's ration. */
  isUnrationed?: boolean | undefined;
  /** Set when a digest was delivered. */
  digest?: { id: string; covered: string[] } | undefined;
}

/** The trouble was ours, so no channel is blamed and no attempt spent. After `MOST_FAULTS` faults it fails with the reason. */
type Postponed = Consequences & { waitsFor: string; retryInMs: number } & (
    { outcome: 'postponed' } | { outcome: 'fault'; reason: Reason }
  );

export type Ending = Attempted | Postponed;

/** How a claim ended, with all that the script needs to settle it. */
export type Report = Ending & Pick<Claim, 'id' | 'starts' | 'held'> & { token: string };

export function reportOf(
  claim: Claim,
  token: string,
  placement: Placement | undefined,
  ending: Ending,
): Report {
  const { id, starts, held, hasStalled, claimedAt, channel } = claim;
  const { id: name, revision, paceKey, paceMs } = channel;
  const known = { id, token, starts, held, hasStalled, claimedAt, channel: name, revision, paceKey, paceMs };
  // Not a spread, which Node 20 makes slow when more fields follow it.
  return Object.assign(known, placement, ending);
}

const turnSchema = z.object({
  /** On the fleet's clock. */
  now: z.number(),
  claims: luaList(claimSchema),
  failed: failuresSchema,
  nextInMs: z.number().optional(),
  isLeftToOthers: z.boolean().optional(),
  isFull: z.boolean().optional(),
});

export type Turn = z.infer<typeof turnSchema>;

interface Wish {
  reports: readonly Report[];
  want: number;
  /** How many of those may be for channels that keep hanging or failing. */
  wantPooled: number;
  token: string;
  lockMs: number;
  isLeaving?: boolean;
}

const turnScript = defineScript<object, Turn>('dispatch/turn', turnSchema);

/** The sizes that dispatch/lua/includes/limits.lua goes by. */
export function limitsOf(settings: Settings): object {
  return {
    channelSlots: settings.channelConcurrency,
    tenantSlots: settings.tenantConcurrency,
    hostSlots: Math.max(FEWEST_HOST_SLOTS, Math.floor(settings.concurrency / 4)),
    attemptMs: settings.timeoutMs + ATTEMPT_MARGIN_MS,
    providers: { ...providerLimits, email: relayLimits(settings) },
  };
}

/** Each call settles attempts, files what has come due, and claims what may go. */
export function createTurnTaker(store: Store, settings: Settings): (wish: Wish) => Promise<Turn> {
  const probeGap = {
    baseMs: settings.backoffBaseMs,
    maxMs: Math.min(settings.backoffMaxMs, LONGEST_PROBE_GAP_MS),
  };
  const rules = { ...limitsOf(settings), probeGap, mostFaults: MOST_FAULTS };
  return (wish) => turnScript(store, Object.assign(wish, rules));
}

/** Expires some of what has been held back for too long, and frees what waits for a job that was removed by hand. */
export const checkPending = defineScript<{ lockMs: number }, { failed: Failures }>(
  'dispatch/check',
  z.object({ failed: failuresSchema }),
);

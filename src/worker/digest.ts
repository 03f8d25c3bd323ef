import { randomUUID } from 'node:crypto';
import type { DeliveryData } from '../store/deliveries/job.js';
import type { Message } from '../egress/transport.js';
import type { Claim } from '../dispatch/turn.js';
import { gather, MOST_SENT_SINGLY, type Waiting } from '../dispatch/gather.js';
import type { Origin } from '../providers/provider.js';
import type { Sender } from '../providers/registry.js';
import type { Complain } from '../base/logger.js';
import type { Store } from '../redis/connection.js';
import type { Settings } from '../base/settings.js';
import { asRecurring } from './faults.js';

// More than a message takes of the jobs that need attention.
const MOST_JOBS_WHILE_LIMITED = 64;

/** One message for many deliveries. */
export interface Digest {
  id: string;
  request: Message;
  /** What it covers besides the delivery that sends it, oldest first. */
  others: Waiting[];
  jobs: number;
}

interface DigestParts {
  store: Store;
  complain: Complain;
}

const jobsOf = (waiting: readonly Waiting[]): number[] => [
  ...new Set(waiting.map(({ data }) => data.event.job.id)),
];

/** One whose own words may be what is refused still takes its job's newer events along, or they would wait with it. */
function mostJobsOf({
  waiting = 0,
  digestLimit = Infinity,
  isLastOfRation,
  isDoubted,
  isSingledOut,
}: Claim): number {
  const isCrowded = waiting > (isLastOfRation ? 1 : MOST_SENT_SINGLY);
  return Math.max(isCrowded ? digestLimit : 0, waiting > 1 && isDoubted && !isSingledOut ? 1 : 0);
}

function compose(
  sender: Sender,
  origin: Origin,
  gathered: readonly Waiting[],
  claim: Claim,
): Digest | undefined {
  const jobs = new Set(jobsOf(gathered).slice(0, mostJobsOf(claim)));
  const offered = gathered.filter(({ data }) => jobs.has(data.event.job.id));
  const { request, covered } = sender.digest(
    offered.map(({ data }) => data.event),
    origin,
    Math.max(0, (claim.waiting ?? 0) - offered.length),
  );
  const taken = covered.flatMap((index) => offered[index] ?? []);
  const others = taken.slice(1).sort((left, right) => (left.id < right.id ? -1 : 1));
  return others.length === 0 ? undefined : { id: randomUUID(), request, others, jobs: jobsOf(taken).length };
}

/** A mailbox's ration only spares its reader, who may want each mail by itself. */
export function isUnrationed(settings: Settings, sender: Sender): boolean {
  return sender.way === 'mail' && !sender.wantsDigests(settings.digests);
}

export function wantsDigest(settings: Settings, sender: Sender, data: DeliveryData, claim: Claim): boolean {
  return mostJobsOf(claim) > 0 && !data.isTest && sender.wantsDigests(settings.digests);
}

/** The digest that a delivery is to send in place of its own message, unless it would cover no other. */
export async function prepareDigest(
  { store, complain }: DigestParts,
  sender: Sender,
  leader: Waiting,
  claim: Claim,
  origin: Origin,
): Promise<Digest | undefined> {
  try {
    return compose(sender, origin, await gather(store, leader), claim);
  } catch (error) {
    // Or one damaged record would hold up every delivery of its channel.
    complain('a digest could not be made, so its deliveries go one by one', asRecurring(error));
    return undefined;
  }
}

/**
 * A provider may refuse a message for one job's words, and does not say whose. So a refusal halves the jobs that the
 * channel's next digest may have, until that job is alone, and a success doubles them. False lifts the limit.
 */
export function nextDigestLimit(
  limit: number | undefined,
  digest: Digest | undefined,
  { isDelivered, isRefused }: { isDelivered: boolean; isRefused: boolean },
): number | false | undefined {
  if (isRefused && digest) return Math.floor(Math.min(digest.jobs, MOST_JOBS_WHILE_LIMITED) / 2);
  if (limit === undefined || !isDelivered) return undefined;
  return limit < MOST_JOBS_WHILE_LIMITED && Math.max(2, 2 * limit);
}

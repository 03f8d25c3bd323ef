import type { Job } from 'bullmq';
import type { Keyring } from '../channels/keyring.js';
import type { DestinationPolicy } from '../egress/policy.js';
import { MOST_FAULTS } from '../gate/gate.js';
import { definitionsIn, type Accept } from '../intake/accept.js';
import { blankTenants } from '../intake/inbox-erasure.js';
import { asInboxRecord, toInboxRecord, toRetryableRecord, unsealMessages } from '../intake/inbox-record.js';
import { findCredentials } from '../intake/misplaced.js';
import { readInboxCall, type Call } from '../intake/read-call.js';
import { tenantIn } from '../intake/schemas.js';
import { NotifyError, RecurringError, type Reason } from '../runtime/errors.js';
import type { Replicated } from '../runtime/replicas.js';
import { findTextFault } from './inbox-text.js';
import { jobIdIn, refusalsIn, reportRefusals, type RefusalParts } from './refusals.js';

const REASONS_NAMED = 10;
// The last hundred jobs are kept, and whole they could take more than a small Redis has.
const LARGEST_KEPT_BYTES = 16_000;

export interface InboxJobParts extends RefusalParts {
  keyring: Keyring;
  policy: DestinationPolicy;
  replicated: Replicated;
}

function describeRejections({ messages, rejections }: Call): string | null {
  if (rejections.length === 0) return null;
  const named = rejections
    .slice(0, REASONS_NAMED)
    .map(({ index, reason }) => `[${index}] ${reason?.message ?? ''}`);
  return `${rejections.length} of the array's messages were refused and ${messages.length} accepted. ${named.join(' ')}`;
}

/** Reads one inbox job, and gives the reason if it is to fail. It throws for trouble that will pass. */
export function createJobReader(
  parts: InboxJobParts,
  accept: Accept,
): (job: Job<unknown>) => Promise<string | null> {
  const { store, keyring, policy } = parts;

  const reportWhole = (job: Job<unknown>, data: unknown, reason: Reason): Promise<string[]> =>
    reportRefusals(parts, job, [{ tenant: tenantIn(data), job_id: jobIdIn(data), reason }]);

  async function refuse(job: Job<unknown>, data: unknown, message: string): Promise<string> {
    const erased = await reportWhole(job, data, { code: 'invalid_message', message });
    await job.updateData(toInboxRecord(blankTenants(data, erased), message));
    return message;
  }

  /** Gives the reason if all or part of the job is refused. */
  async function take(job: Job<unknown>, data: unknown): Promise<string | null> {
    let call: Call;
    try {
      call = readInboxCall(data, policy, job.timestamp);
    } catch (error) {
      if (!(error instanceof NotifyError)) throw error;
      return refuse(job, data, error.message);
    }

    // Or a failover could lose the deliveries, and the job then be finished on the new primary.
    const erased = await parts.replicated(async () =>
      reportRefusals(parts, job, refusalsIn(data, call, await accept(call))),
    );
    const refused = describeRejections(call);
    const hasBadChannel = call.messages.some(({ plan }) =>
      plan.channels.some((channel) => 'refusal' in channel),
    );
    // Only now: until the definitions are stored, the job is the one place that has them.
    if (
      refused !== null ||
      data !== job.data ||
      call.bytes > LARGEST_KEPT_BYTES ||
      hasBadChannel ||
      erased.length > 0 ||
      definitionsIn(call).length > 0 ||
      findCredentials(data) !== undefined
    ) {
      const refusedIndexes = call.rejections.map(({ index }) => index);
      await job.updateData(toInboxRecord(blankTenants(data, erased), refused, refusedIndexes));
    }
    return refused;
  }

  /** A job that keeps meeting a damaged record must not block the inbox. It fails whole, to be retried later. */
  async function takeOrSetAside(job: Job<unknown>, data: unknown): Promise<string | null> {
    for (let tries = 1; ; tries++) {
      try {
        return await take(job, data);
      } catch (error) {
        if (!(error instanceof RecurringError)) throw error;
        if (tries < MOST_FAULTS) continue;
        const message = `The service could not handle a message in ${MOST_FAULTS} tries, and accepted the others. ${error.message}. Retry this job once that is mended.`;
        await reportWhole(job, data, { code: 'internal_error', message });
        await job.updateData(toRetryableRecord(data, keyring));
        return message;
      }
    }
  }

  return async (job) => {
    const earlier = asInboxRecord(job.data);
    if (earlier === undefined) {
      const fault = await findTextFault(store, job);
      return fault === undefined ? takeOrSetAside(job, job.data) : refuse(job, job.data, fault);
    }
    if (earlier.sealed === undefined) return earlier.refused;
    let data: unknown;
    try {
      data = unsealMessages(earlier.sealed, keyring);
    } catch {
      // It keeps its sealed copy, and must not hold up the inbox until someone brings the key.
      return 'No key in NOTIFY_ENCRYPTION_KEYS opens its sealed copy. Add the key of that time, and retry it.';
    }
    return takeOrSetAside(job, data);
  };
}

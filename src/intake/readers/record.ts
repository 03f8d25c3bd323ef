import { blankTenants } from '../inbox-erasure.js';
import { toInboxRecord } from '../inbox-record.js';
import { findCredentials } from '../misplaced.js';
import type { Verdict } from './batch.js';

// Whole, the jobs that are kept could take more than a small Redis has.
const LARGEST_KEPT_BYTES = 16_000;

export const JOBS_KEPT = 100;

/** Whether a finished job's data has to give way to its record. */
export function needsRecord(
  { entry: { data, call }, refused, refusedChannels, erased }: Verdict,
  storedBytes: number,
): boolean {
  return (
    call === undefined ||
    refused !== null ||
    refusedChannels.length > 0 ||
    erased.length > 0 ||
    storedBytes > LARGEST_KEPT_BYTES ||
    call.messages.some(
      ({ plan }) =>
        Boolean(plan.omissions?.length) ||
        plan.channels.some((channel) => 'given' in channel || 'refusal' in channel),
    ) ||
    findCredentials(data) !== undefined
  );
}

export function recordOf({ entry: { data, call }, refused, refusedChannels, erased }: Verdict): unknown {
  const refusedIndexes = call?.rejections.map(({ index }) => index);
  const record = toInboxRecord(blankTenants(data, erased), refused, refusedIndexes);
  return refusedChannels.length > 0 ? { ...record, refusedChannels } : record;
}

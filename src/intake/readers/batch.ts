import { MOST_FAULTS } from '../../dispatch/turn.js';
import type { Accept } from '../accept.js';
import type { Receipt } from '../receipt.js';
import { refusedReports } from '../refused-reports.js';
import { tenantIn } from '../schemas.js';
import { RecurringError, type ReasonCode } from '../../base/errors.js';
import type { Replicated } from '../../redis/replicas.js';
import { noteRefusals } from '../../store/jobs/jobs.js';
import type { Entry } from './entry.js';
import { refusalsIn, refusalsOfEntry, reportRefusals, type RefusalParts } from './refusals.js';

/** A batch is one entry, or several within this. Read again, each of its runs is then still known as a repeat. */
export const MOST_BATCH_BYTES = 200_000;
const REASONS_NAMED = 10;

export interface BatchParts extends RefusalParts {
  replicated: Replicated;
}

/** What became of an entry. Its source can now let go of it, unless it has a `fault`. */
export interface Verdict {
  entry: Entry;
  /** Why all or part of it was refused. */
  refused: string | null;
  /** The codes for which any of its channels were refused. */
  refusedChannels: ReasonCode[];
  /** The tenants of its messages that have been erased since it was added. */
  erased: string[];
  /** Some of its messages keep meeting a damaged record. The others were accepted. */
  fault?: string;
}

function describeRefusal(entry: Entry): string | null {
  if (entry.call === undefined) return entry.refusal;
  const { messages, rejections } = entry.call;
  if (rejections.length === 0) return null;
  const named = rejections
    .slice(0, REASONS_NAMED)
    .map(({ index, reason }) => `[${index}] ${reason?.message ?? ''}`);
  return `${rejections.length} of the array's messages were refused and ${messages.length} accepted. ${named.join(' ')}`;
}

/**
 * Accepts entries in order, whichever source they came from, and reports what it refuses. It throws for trouble that
 * will pass. Reading the same entries again has no second effect.
 */
export function createBatchReader(
  parts: BatchParts,
  accept: Accept,
): (entries: Entry[]) => Promise<Verdict[]> {
  async function judge(entry: Entry, receipts: Receipt[][]): Promise<Verdict> {
    const outcome = entry.call ?? ({ code: 'invalid_message', message: entry.refusal } as const);
    const refusals =
      'code' in outcome ? refusalsOfEntry(entry.data, outcome) : refusalsIn(entry.data, outcome, receipts);
    if (refusals.length > 0)
      await noteRefusals(parts.store, refusedReports(entry.data, outcome), entry.enqueuedAt);
    const erased = refusals.length > 0 ? await reportRefusals(parts, entry, refusals) : [];
    const refused = describeRefusal(entry);
    if (refused !== null) {
      const where = entry.source === 'job' ? { inbox_job_id: entry.id } : { stream_entry_id: entry.id };
      const reason = { code: 'invalid_message', message: refused };
      const linked_trace_id = refusals.find((each) => each.linked_trace_id)?.linked_trace_id;
      parts.logger.error(
        { ...where, tenant: tenantIn(entry.data), linked_trace_id, reason },
        'message refused',
      );
    }
    const ofChannels = refusals.filter(
      ({ channel_id, isAmendment }) => channel_id !== undefined && !isAmendment,
    );
    return {
      entry,
      refused,
      refusedChannels: [...new Set(ofChannels.map(({ reason }) => reason.code))],
      erased,
    };
  }

  // Without the replicas, a failover could lose the deliveries and the entry then be deleted on the new primary.
  const readTogether = (entries: readonly Entry[]): Promise<Verdict[]> =>
    parts.replicated(async () => {
      const refusedCount = entries.reduce((count, { call }) => count + (call?.rejections.length ?? 1), 0);
      const receipts = await accept(
        entries.flatMap(({ call }) => call?.messages ?? []),
        refusedCount,
      );
      let taken = 0;
      return Promise.all(
        entries.map((entry) =>
          judge(entry, receipts.slice(taken, (taken += entry.call?.messages.length ?? 0))),
        ),
      );
    });

  /** A fault does not say whose it is, so the entries are then tried one by one. */
  async function read(entries: Entry[], tries: number): Promise<Verdict[]> {
    try {
      return await readTogether(entries);
    } catch (error) {
      if (!(error instanceof RecurringError)) throw error;
      const verdicts: Verdict[] = [];
      for (const entry of entries) {
        if (tries < MOST_FAULTS) verdicts.push(...(await read([entry], tries + 1)));
        else verdicts.push({ entry, refused: null, refusedChannels: [], erased: [], fault: error.message });
      }
      return verdicts;
    }
  }

  return (entries) => read(entries, 1);
}

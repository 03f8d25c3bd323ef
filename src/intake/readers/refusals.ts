import { z } from 'zod';
import { isIncidentType } from '../../contract/event.js';
import { integer } from '../../contract/fields.js';
import type { Call } from '../read-call.js';
import type { Receipt } from '../receipt.js';
import { tenantIn } from '../schemas.js';
import type { Reason, ReasonCode } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';
import { traceIdOf, traceparentIn } from '../../base/tracing/traceparent.js';
import type { Origin } from './entry.js';

const NOTICES_PER_CALL = 100;

/** A message from the inbox, or one of its channels, that was not taken. */
interface Refusal extends Partial<Pick<Receipt, 'tenant' | 'event_id' | 'channel_id' | 'delivery_id'>> {
  job_id: number | undefined;
  linked_trace_id: string | undefined;
  reason: Reason;
  /** It cost no failure or recovery, and may come again with every run. */
  isRoutine?: boolean;
  /** The message went ahead without some of its fields. */
  isAmendment?: boolean;
}

export interface RefusalParts {
  store: Store;
  countRefusal: (reason: ReasonCode) => void;
  logger: Logger;
}

const jobSchema = z.object({ job: z.object({ id: integer() }) });
const namingSchema = z.union([z.object({ event: jobSchema }).transform(({ event }) => event), jobSchema]);

/** The cron job that a message names, however wrong the rest of it is. */
function jobIdIn(message: unknown): number | undefined {
  return namingSchema.safeParse(message).data?.job.id;
}

export function refusalOfWhole(data: unknown, reason: Reason): Refusal {
  return {
    tenant: tenantIn(data),
    job_id: jobIdIn(data),
    linked_trace_id: traceIdOf(traceparentIn(data)),
    reason,
  };
}

/** An array that is refused whole is a loss to each of its tenants. */
export function refusalsOfEntry(data: unknown, reason: Reason): Refusal[] {
  if (!Array.isArray(data) || data.length === 0) return [refusalOfWhole(data, reason)];
  return [...new Set(data.map(tenantIn))].map((tenant) => refusalOfWhole({ tenant }, reason));
}

/** `receipts` are those of each of the call's messages. */
export function refusalsIn(data: unknown, call: Call, receipts: readonly Receipt[][]): Refusal[] {
  const refusals: Refusal[] = [];
  for (const { index, reason } of call.rejections)
    if (reason && Array.isArray(data)) refusals.push(refusalOfWhole(data[index], reason));
  call.messages.forEach(({ plan }, position) => {
    const own = receipts[position] ?? [];
    const isOfIncident = ({ event_id }: Receipt): boolean =>
      event_id !== null && (plan.rules ? !event_id.includes('_run_') : isIncidentType(plan.event?.type));
    for (const receipt of own) {
      const { tenant, event_id, channel_id, delivery_id, status, reason } = receipt;
      if (reason === undefined) continue;
      const isAmendment = status === 'amended';
      // A whole message that was refused or cut short may have cost an alert.
      const mayAlert = plan.rules ? plan.event?.run.success === false : isIncidentType(plan.event?.type);
      const isRoutine =
        !plan.action &&
        !(mayAlert && reason.code === 'backlog_full' && channel_id === null) &&
        !(isAmendment ? own.filter((each) => each.status !== 'duplicate') : [receipt]).some(isOfIncident);
      const [job_id, linked_trace_id] = [plan.jobId, traceIdOf(plan.traceparent)];
      refusals.push({
        tenant,
        job_id,
        linked_trace_id,
        event_id,
        channel_id,
        delivery_id,
        reason,
        isRoutine,
        isAmendment,
      });
    }
  });
  return refusals;
}

const announceScript = defineScript<object, string[]>(
  'intake/readers/announce-refusals',
  luaList(z.string()),
);

const SWITCHED_OFF: readonly ReasonCode[] = ['channel_disabled', 'tenant_suspended'];

/** The message is not at fault where a channel is switched off, and its alert's `delivery.failed` says it all. */
function withoutAnnounced(refusals: readonly Refusal[]): Refusal[] {
  const topicOf = ({ tenant, channel_id, reason }: Refusal): string =>
    JSON.stringify([tenant, channel_id, reason.code]);
  const announced = new Set(
    refusals
      .filter(
        ({ delivery_id, isRoutine, reason }) =>
          delivery_id && !isRoutine && SWITCHED_OFF.includes(reason.code),
      )
      .map(topicOf),
  );
  return refusals.filter((refusal) => !announced.has(topicOf(refusal)));
}

/** A channel that is refused for several events of one cron job gets one notice. */
function noticesOf(refusals: readonly Refusal[]): object[] {
  const seen = new Map<string, boolean | undefined>();
  return refusals.flatMap(({ tenant, job_id, channel_id, delivery_id, reason, isRoutine, isAmendment }) => {
    const cause = isAmendment ? reason.message : (channel_id ?? '');
    const topic = JSON.stringify([tenant, cause, reason.code, isAmendment && isRoutine ? null : job_id]);
    // A routine one may be left out of the feed, so it cannot stand in for a failure or recovery.
    if ((cause || isRoutine) && seen.has(topic) && (isRoutine || !seen.get(topic))) return [];
    seen.set(topic, isRoutine);
    const about = {
      tenant,
      channel: channel_id ?? undefined,
      delivery: delivery_id ?? undefined,
      job: job_id?.toString(),
    };
    const type = isAmendment ? 'message.amended' : 'message.rejected';
    const routine = isRoutine ? { code: reason.code, cause } : undefined;
    return [{ ...about, type, routine, reason: JSON.stringify(reason) }];
  });
}

/**
 * The inbox gives its producer no answer, so each refusal becomes a notice, a count and a log line. Gives the tenants
 * among them that have been erased since the entry was added.
 */
export async function reportRefusals(
  parts: RefusalParts,
  { source, id, enqueuedAt, round }: Origin,
  refusals: readonly Refusal[],
): Promise<string[]> {
  const [notices, erased] = [noticesOf(withoutAnnounced(refusals)), new Set<string>()];
  for (let offset = 0; offset < notices.length; offset += NOTICES_PER_CALL) {
    const stretch = notices.slice(offset, offset + NOTICES_PER_CALL);
    const input = { source, id, enqueuedAt, round, offset, notices: stretch };
    for (const tenant of await announceScript(parts.store, input)) erased.add(tenant);
  }
  for (const refusal of refusals) {
    const { tenant, job_id, event_id, channel_id, delivery_id, linked_trace_id, reason } = refusal;
    if (refusal.isAmendment) {
      parts.logger[refusal.isRoutine ? 'debug' : 'warn'](
        { tenant, job_id, linked_trace_id, reason },
        'message amended',
      );
      continue;
    }
    parts.countRefusal(reason.code);
    // A whole message is logged with its entry.
    if (channel_id !== undefined)
      parts.logger.warn(
        { tenant, job_id, event_id, channel_id, delivery_id, linked_trace_id, reason },
        'channel refused',
      );
  }
  return [...erased];
}

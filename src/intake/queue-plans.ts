import { z } from 'zod';
import type { BadChannel } from '../store/channels/definition.js';
import { isIncidentType, type WebhookEvent } from '../contract/event.js';
import { joinLines } from '../contract/issues.js';
import { DEDUPLICATION_MS } from '../store/deliveries/job.js';
import { batchResultsSchema, valueOf, type BatchResult } from '../redis/batch.js';
import { invisibleIn } from '../base/characters.js';
import { reasonSchema, type Reason } from '../base/errors.js';
import { nameIn, tenantField } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';
import type { Plan } from './plan.js';
import type { Receipt } from './receipt.js';

/** One for each of a plan's candidates: null where the rules send nothing. */
const verdictsSchema = luaList(
  z
    .object({ id: z.string().optional(), isRepeat: z.boolean().optional(), refusal: reasonSchema.optional() })
    .nullable(),
);

type Verdicts = z.infer<typeof verdictsSchema>;

const acceptScript = defineScript<object, BatchResult[]>('intake/accept', batchResultsSchema);

/** Roughly what a delivery costs Redis beyond its event. */
export const DELIVERY_OVERHEAD_BYTES = 1200;

/** What bounds a channel's every-run events. `roomBytes` is set if Redis has a maxmemory. */
export interface BacklogLimits {
  mostPerChannel: number;
  roomBytes?: number | undefined;
}

/** Sends the plans to Redis, where each is counted and has its deliveries queued in one step. */
export function queuePlans(
  store: Store,
  plans: readonly { plan: Plan; enqueuedAt?: number }[],
  backlog: BacklogLimits,
): Promise<BatchResult[]> {
  // An event goes once, however many channels it has.
  const positions = new Map<WebhookEvent, number>();
  const messages = plans.map(
    ({ plan: { tenant, traceparent, jobId, run, isTest, candidates }, enqueuedAt }) => ({
      tenant,
      traceparent,
      enqueuedAt,
      job: nameIn(tenant, jobId),
      run,
      isTest,
      candidates: candidates.map(({ event, channel, isConditional }) => {
        if (!positions.has(event)) positions.set(event, positions.size + 1);
        return {
          event: event.id,
          type: event.type,
          text: positions.get(event),
          channel: nameIn(tenant, channel.id ?? ''),
          isOrdered: isIncidentType(event.type),
          isConditional,
          refusal: 'refusal' in channel ? channel.refusal : undefined,
        };
      }),
    }),
  );
  const texts = [...positions.keys()].map((event) => JSON.stringify(event));
  return acceptScript(
    store,
    {
      deduplicationMs: DEDUPLICATION_MS,
      overheadBytes: DELIVERY_OVERHEAD_BYTES,
      backlog,
      messages,
    },
    texts,
  );
}

/** A run that sends a bad channel nothing still says so: better now than when the job is down. */
function idleBadChannels({ channels, candidates }: Plan, verdicts: Verdicts): BadChannel[] {
  return channels
    .filter((channel) => 'refusal' in channel)
    .filter((bad) => !candidates.some(({ channel }, index) => channel === bad && verdicts[index]));
}

const ERASED: Reason = {
  code: 'tenant_suspended',
  message: 'The message was sent before the erasure of its tenant had ended, so nothing of it was stored.',
};

function refusedWith(reason: Reason, { tenant }: Plan, channelId: string | null): Receipt {
  const unsent = { event_id: null, channel_id: channelId, delivery_id: null };
  return { ...tenantField(tenant), ...unsent, status: 'rejected', reason };
}

/** An id that looks like a stored one may differ from it in a way that its sender cannot see. */
function explained(refusal: Reason, { tenant = '' }: Plan, channelId: string | null): Reason {
  const invisible = refusal.code === 'unknown_channel' && invisibleIn(`${tenant} ${channelId ?? ''}`);
  return invisible
    ? { ...refusal, message: `${refusal.message} Its id or tenant has ${invisible}.` }
    : refusal;
}

/** Throws a `RecurringError` if the plan met a damaged record. */
export function receiptsOf(plan: Plan, result: BatchResult | undefined): Receipt[] {
  if (result?.value === 'erased') return [refusedWith(ERASED, plan, null)];
  const verdicts = valueOf(result, verdictsSchema);
  const receipts: Receipt[] = [];
  plan.candidates.forEach(({ event, channel }, index) => {
    const verdict = verdicts[index];
    if (!verdict) return;
    const { id = null, isRepeat, refusal } = verdict;
    const receipt: Receipt = {
      event_id: event.id,
      channel_id: channel.id,
      delivery_id: id,
      status: isRepeat ? 'duplicate' : 'queued',
    };
    if (plan.tenant !== undefined) receipt.tenant = plan.tenant;
    receipts.push(
      refusal ? { ...receipt, status: 'rejected', reason: explained(refusal, plan, channel.id) } : receipt,
    );
  });
  for (const { id, refusal } of idleBadChannels(plan, verdicts))
    receipts.push(refusedWith(refusal, plan, id));
  if (plan.omissions?.length) {
    const message = `The message was accepted without the following. ${joinLines(plan.omissions)}`;
    receipts.push({ ...refusedWith({ code: 'invalid_message', message }, plan, null), status: 'amended' });
  }
  return receipts;
}

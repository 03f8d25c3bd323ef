import { z } from 'zod';
import type { BadChannel, ChannelReference } from '../store/channels/definition.js';
import type { WebhookEvent } from '../contract/event.js';
import { joinLines } from '../contract/issues.js';
import { keptNameOf } from '../store/jobs/jobs.js';
import { batchResultsSchema, valueOf, type BatchResult } from '../redis/batch.js';
import { invisibleIn } from '../base/characters.js';
import { reasonSchema, type Reason } from '../base/errors.js';
import { nameIn, tenantField, type Scope } from '../base/names.js';
import { toSeconds } from '../base/text.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';
import { DELIVERY_OVERHEAD_BYTES, FEW_CHANNELS } from './limits.js';
import { bodyOf, type Plan } from './plan.js';
import type { Receipt } from './receipt.js';
import type { ReadRule } from './rules.js';

/** What became of each event and channel. */
const verdictsSchema = luaList(
  z.object({
    event: z.string(),
    channel: z.string(),
    id: z.string().optional(),
    isRepeat: z.boolean().optional(),
    refusal: reasonSchema.optional(),
  }),
);

type Verdicts = z.infer<typeof verdictsSchema>;

const resultSchema = z.union([verdictsSchema, reasonSchema]);

const acceptScript = defineScript<object, BatchResult[]>('intake/accept', batchResultsSchema);

const refusalOf = (channel: ChannelReference): Reason | undefined =>
  'refusal' in channel ? channel.refusal : undefined;

function runOf({ job, run }: WebhookEvent): object {
  return {
    id: String(run.id),
    isSuccess: run.success,
    firedAt: run.fired_at,
    firedMs: Date.parse(run.fired_at),
    ...keptNameOf(job),
    status: String(run.http_status ?? ''),
    duration: String(run.duration_ms ?? ''),
  };
}

function ruleOf(tenant: Scope, { channel, on, threshold, ...rule }: ReadRule): object {
  return {
    channel: nameIn(tenant, channel.id ?? ''),
    wantsFailed: on.includes('job.failed'),
    wantsRecovered: on.includes('job.recovered'),
    threshold,
    recoverAfter: rule.recover_after,
    repeatEvery: rule.repeat_every ?? undefined,
    repeatMs: rule.repeat_every_seconds === null ? undefined : 1000 * rule.repeat_every_seconds,
    refusal: refusalOf(channel),
  };
}

/** Its rules, and on a second line its job and run. Redis reads neither for a job that is well. */
function reportText(tenant: Scope, rules: readonly ReadRule[], body: string): string {
  return `${JSON.stringify(rules.map((rule) => ruleOf(tenant, rule)))}\n${body}`;
}

/** Plans as their script takes them. */
export interface EncodedPlans {
  messages: object[];
  texts: string[];
}

export function encodePlans(
  plans: readonly { plan: Plan; body?: string; enqueuedAt?: number }[],
): EncodedPlans {
  const texts: string[] = [];
  const messages = plans.map(({ plan, body = bodyOf(plan), enqueuedAt }) => {
    const { tenant, traceparent, jobId, event, targets, rules, action, isTest, sealedLink } = plan;
    if (event) texts.push(rules ? reportText(tenant, rules, body) : body);
    return {
      tenant,
      traceparent,
      enqueuedAt,
      job: jobId === undefined ? undefined : nameIn(tenant, jobId),
      isTest,
      sealedLink,
      action,
      text: event && texts.length,
      event: event && !rules ? { id: event.id, type: event.type } : undefined,
      run: event && rules && runOf(event),
      targets: targets.map((channel) => ({
        channel: nameIn(tenant, channel.id ?? ''),
        refusal: refusalOf(channel),
      })),
    };
  });
  return { messages, texts };
}

/** Sends plans to Redis, where each is counted and has its deliveries queued in one step. */
export async function queuePlans(
  store: Store,
  { messages, texts }: EncodedPlans,
  mostPerChannel: number,
): Promise<BatchResult[]> {
  const terms = { overheadBytes: DELIVERY_OVERHEAD_BYTES, mostPerChannel, time: toSeconds(Date.now()) };
  const results: BatchResult[] = [];
  while (results.length < messages.length)
    results.push(
      ...(await acceptScript(store, { ...terms, messages: messages.slice(results.length) }, texts)),
    );
  return results;
}

/** A run that sends a bad channel nothing still says so: better now than when the job is down. */
function idleBadChannels({ channels }: Plan, verdicts: Verdicts): BadChannel[] {
  const isAbout = ({ id, refusal }: BadChannel, verdict: Verdicts[number]): boolean =>
    verdict.channel === (id ?? '') && (id !== null || verdict.refusal?.message === refusal.message);
  return channels
    .filter((channel) => 'refusal' in channel)
    .filter((bad) => !verdicts.some((verdict) => isAbout(bad, verdict)));
}

const ERASED: Reason = {
  code: 'tenant_suspended',
  message: 'The message was sent before the erasure of its tenant had ended, so nothing of it was stored.',
};

const TOO_MANY_COPIES: Reason = {
  code: 'backlog_full',
  message: `Its tenant's messages before it in the call came to 25 MiB of deliveries, so it sent no every-run event, and an alert only to its first ${FEW_CHANNELS} channels. Send it again in another call.`,
};

function refusedWith(reason: Reason, { tenant }: Plan, channelId: string | null): Receipt {
  const unsent = { event_id: null, channel_id: channelId, delivery_id: null };
  return { ...tenantField(tenant), ...unsent, status: 'rejected', reason };
}

/** An id that looks like a stored one may differ from it in a way that its sender cannot see. */
function explained(refusal: Reason, { tenant = '' }: Plan, channelId: string): Reason {
  const invisible = refusal.code === 'unknown_channel' && invisibleIn(`${tenant} ${channelId}`);
  return invisible
    ? { ...refusal, message: `${refusal.message} Its id or tenant has ${invisible}.` }
    : refusal;
}

/** Throws a `RecurringError` if the plan met a damaged record. */
export function receiptsOf(plan: Plan, result: BatchResult | undefined): Receipt[] {
  if (result?.value === 'erased') return [refusedWith(ERASED, plan, null)];
  const verdicts = valueOf(result, resultSchema);
  if (!Array.isArray(verdicts)) return [refusedWith(verdicts, plan, null)];
  const receipts: Receipt[] = [];
  for (const { event, channel, id = null, isRepeat, refusal } of verdicts) {
    const receipt: Receipt = {
      event_id: event,
      channel_id: channel || null,
      delivery_id: id,
      status: isRepeat ? 'duplicate' : 'queued',
    };
    if (plan.tenant !== undefined) receipt.tenant = plan.tenant;
    receipts.push(
      refusal ? { ...receipt, status: 'rejected', reason: explained(refusal, plan, channel) } : receipt,
    );
  }
  for (const { id, refusal } of idleBadChannels(plan, verdicts))
    receipts.push(refusedWith(refusal, plan, id));
  if (plan.isCutShort) receipts.push(refusedWith(TOO_MANY_COPIES, plan, null));
  if (plan.omissions?.length) {
    const message = `The message was accepted without the following. ${joinLines(plan.omissions)}`;
    receipts.push({ ...refusedWith({ code: 'invalid_message', message }, plan, null), status: 'amended' });
  }
  return receipts;
}

import type { Keyring } from '../store/channels/keyring.js';
import { createOpener, type OpenChannel } from '../store/channels/opener.js';
import { learn } from '../store/channels/writes.js';
import { acceptedAt, type Attempt, type DeliveryData } from '../store/deliveries/job.js';
import type { Message, Transports } from '../egress/transport.js';
import type { Claim, Ending } from '../dispatch/turn.js';
import { within } from '../base/deadline.js';
import { NotifyError } from '../base/errors.js';
import type { Complain, Logger } from '../base/logger.js';
import type { Store } from '../redis/connection.js';
import type { Settings } from '../base/settings.js';
import type { Tracing } from '../base/tracing/span.js';
import { traceIdOf } from '../base/tracing/traceparent.js';
import { findAlert } from './alert.js';
import { spanOf } from './attempt-span.js';
import { attempt, throwIfOurs, type AttemptResult } from './attempt.js';
import { condemnsDestination, throwIfAboutUs } from './blame.js';
import { isUnrationed, nextDigestLimit, prepareDigest, wantsDigest, type Digest } from './digest.js';
import { asRecurring } from './faults.js';
import { resolveAtFormer, UNRESOLVED } from './former.js';
import type { DeliveryMetrics } from './metrics.js';
import { hidingLink, originOf } from './origin.js';
import { nextStep } from './retry-policy.js';

// Well inside an attempt's margin. After that, its holds may run out while it is still under way.
const LONGEST_PREPARATION_MS = 2000;
export const SLOW_MS = 1000;

export interface DeliveryParts {
  settings: Settings;
  store: Store;
  keyring: Keyring;
  transports: Transports;
  metrics: DeliveryMetrics;
  logger: Logger;
  complain: Complain;
  tracing?: Tracing | undefined;
}

/** When a claim was made: by `performance.now()` at the earliest, and on the fleet's clock. */
export interface ClaimTime {
  askedAt: number;
  now: number;
}

export class StaleClaimError extends NotifyError {
  constructor() {
    super('unavailable', 'The worker stood still for too long.');
  }
}

/** What every log line about a delivery says. */
export function logFieldsOf(id: string, data: DeliveryData | undefined): object {
  return {
    delivery_id: id,
    tenant: data?.tenant,
    job_id: data?.event.job.id,
    event_id: data?.event.id,
    channel_id: data?.channel,
    linked_trace_id: traceIdOf(data?.traceparent),
  };
}

/** Makes the attempt that was claimed, and says how it ended. It throws for trouble of our own. */
export function createDeliver(
  parts: DeliveryParts,
): (claim: Claim, data: DeliveryData, time: ClaimTime) => Promise<Ending> {
  const { settings, store, keyring, transports, metrics, logger, tracing } = parts;
  const open = createOpener(keyring);

  return async (claim, data, { askedAt, now }) => {
    const { id } = claim;
    let channel: OpenChannel;
    let digest: Digest | undefined;
    let result: AttemptResult;
    let resolving: Promise<boolean> | undefined;
    try {
      const { sender } = (channel = open(claim.channel));
      const transport = transports[sender.way];
      if (!data.isTest) throwIfOurs(transport.outage?.());
      const origin = originOf(parts, channel, data);
      if (wantsDigest(settings, sender, data, claim))
        digest = await prepareDigest(parts, sender, { id, data }, claim, origin);
      if (sender.repliesToAlerts && data.event.type === 'job.recovered' && digest === undefined)
        origin.alert = await findAlert(parts, id, data);
      if (performance.now() > askedAt + LONGEST_PREPARATION_MS) throw new StaleClaimError();
      const render = (time: number): Message => digest?.request ?? sender.render(data.event, time, origin);
      if (sender.holdsAlerts && data.event.type === 'job.recovered' && data.event.test !== true)
        resolving = resolveAtFormer(parts, channel, data, origin, logFieldsOf(id, data));
      result = await attempt(transport, hidingLink(channel, origin), render, claim.triedBefore);
    } catch (error) {
      throw asRecurring(error);
    }

    const isTest = data.isTest === true;
    throwIfAboutUs(settings, { claim, type: channel.type, isTest, digest }, result);
    const { outcome, record } = result;
    const { error, duration_ms } = record;
    const isPermanent = outcome.kind === 'failed';
    const isRefused = isPermanent && !condemnsDestination(claim, result);
    const isUnresolved = resolving && error === null && !(await within(SLOW_MS, resolving, () => false));
    const step = nextStep(settings, isUnresolved ? { kind: 'retry', ...UNRESOLVED } : outcome, claim, {
      isTest,
      durationMs: duration_ms,
      isRefusedDigest: isRefused && digest !== undefined,
    });
    const { retryInMs } = step;
    const next_attempt_at = retryInMs === undefined ? null : new Date(Date.now() + retryInMs).toISOString();
    metrics.attempted(channel.type, outcome.kind, duration_ms);
    const span = tracing?.record(
      spanOf({ id, data, channel, digest, attemptsSpent: step.attemptsSpent }, result),
    );
    logger[error ? 'warn' : 'info'](
      // Not a spread, which Node 20 makes slow when more fields follow it.
      Object.assign(logFieldsOf(id, data), {
        trace_id: span?.trace_id,
        span_id: span?.span_id,
        channel_type: channel.type,
        attempt: step.attemptsSpent,
        digest_id: digest?.id,
        covered: digest && digest.others.length + 1,
        outcome: outcome.kind,
        address: record.address,
        status: record.status,
        duration_ms,
        reason: error ?? undefined,
        next_attempt_at: next_attempt_at ?? undefined,
      }),
      'attempt',
    );

    if (outcome.kind === 'moved' && retryInMs !== undefined) {
      await learn(store, keyring, channel, channel.changed(outcome.changes)).catch((cause: unknown) => {
        parts.complain('could not record that a channel has moved', cause);
      });
    }
    const covered = digest?.others.map((other) => other.id) ?? [];
    const endedAt = now + performance.now() - askedAt;
    if (error === null && retryInMs === undefined)
      for (const each of [id, ...covered]) metrics.delivered(channel.type, endedAt - acceptedAt(each));
    return {
      outcome: outcome.kind,
      reason: isUnresolved ? UNRESOLVED : (error ?? undefined),
      attempt: JSON.stringify(Object.assign(record, { next_attempt_at }) satisfies Attempt),
      attemptsSpent: step.attemptsSpent,
      retryInMs,
      pauseMs: step.pauseMs,
      pausesProvider: outcome.kind === 'retry' ? outcome.pausesProvider : undefined,
      isAboutDestination: isPermanent ? !isRefused : undefined,
      isInvalid: result.isInvalid || undefined,
      isUnrationed: isUnrationed(settings, channel.sender) || undefined,
      digest: error === null && digest ? { id: digest.id, covered } : undefined,
      digestLimit: nextDigestLimit(claim.digestLimit, digest, { isDelivered: !error, isRefused }),
      isSlow: duration_ms >= SLOW_MS || error?.code === 'timeout' || undefined,
    };
  };
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Keyring } from '../store/channels/keyring.js';
import { createOpener, type OpenChannel } from '../store/channels/opener.js';
import { learn } from '../store/channels/writes.js';
import { acceptedAt, type Attempt, type DeliveryData } from '../store/deliveries/job.js';
import type { Message, Transports } from '../egress/transport.js';
import type { Pass } from '../dispatch/answer.js';
import type { Gate } from '../dispatch/gate.js';
import { isAboutDestination } from '../providers/blame.js';
import type { Origin } from '../providers/provider.js';
import { NotifyError, type Reason } from '../base/errors.js';
import type { Complain, Logger } from '../base/logger.js';
import type { Store } from '../redis/connection.js';
import type { Settings } from '../base/settings.js';
import type { Tracing } from '../base/tracing/span.js';
import { traceIdOf } from '../base/tracing/traceparent.js';
import { findAlert } from './alert.js';
import { spanOf } from './attempt-span.js';
import { attempt, throwIfOurs, type AttemptResult } from './attempt.js';
import { nextDigestLimit, prepareDigest, wantsDigest, type Digest } from './digest.js';
import { asRecurring } from './faults.js';
import type { DeliveryMetrics } from './metrics.js';
import { nextStep } from './retry-policy.js';

/** A pass that is older than this may be about a lease that has since run out. */
export const STALE_PASS_MS = 2000;

const EARLY_RETRY_MS = 500;
// Slots that are held for less come free often enough for everyone.
const SLOW_MS = 1000;
// Well inside the margin of a lease.
const LONGEST_STAGGER_MS = 2000;

export interface DeliveryParts {
  settings: Settings;
  store: Store;
  keyring: Keyring;
  gate: Gate;
  transports: Transports;
  metrics: DeliveryMetrics;
  logger: Logger;
  complain: Complain;
  tracing?: Tracing | undefined;
}

/** It was delivered if there is no reason, and has failed if there is no retry. */
export interface Ending {
  reason: Reason | null;
  retryInMs?: number;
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

function checkFresh(expectedAt: number): void {
  if (performance.now() > expectedAt + STALE_PASS_MS)
    throw new NotifyError('unavailable', 'The worker stood still for too long.');
}

/** Channels that hang time out together. Their next handshakes, all at once, would stall healthy ones. */
async function stagger(timeoutMs: number): Promise<void> {
  const [started, waitMs] = [performance.now(), Math.random() * Math.min(timeoutMs / 5, LONGEST_STAGGER_MS)];
  await sleep(waitMs);
  checkFresh(started + waitMs);
}

/** Makes the attempt that the gate has let through, and records it. It throws for trouble of our own. */
export function createDeliver(
  parts: DeliveryParts,
): (id: string, data: DeliveryData, pass: Pass) => Promise<Ending> {
  const { settings, store, keyring, gate, transports, metrics, logger, tracing } = parts;
  const open = createOpener(keyring);

  return async (id, data, pass) => {
    let channel: OpenChannel;
    let digest: Digest | undefined;
    let result: AttemptResult;
    try {
      if (pass.isHanging) await stagger(settings.timeoutMs);
      const { sender } = (channel = open(pass.channel));
      const transport = transports[sender.way];
      throwIfOurs(transport.outage?.());
      const started = performance.now();
      let origin: Origin = data;
      if (wantsDigest(settings, sender, data, pass))
        digest = await prepareDigest(parts, sender, { id, data }, pass);
      if (sender.repliesToAlerts && data.event.type === 'job.recovered' && digest === undefined)
        origin = { ...data, alert: await findAlert(parts, id, data) };
      checkFresh(started);
      const render = (now: number): Message => digest?.request ?? sender.render(data.event, now, origin);
      result = await attempt(transport, channel, render, pass.triedBefore);
    } catch (error) {
      await gate.leave(id, data, pass, { outcome: 'postponed' });
      throw asRecurring(error);
    }

    const { outcome, record } = result;
    const { error, duration_ms } = record;
    const isPermanent = outcome.kind === 'failed';
    const isRefused = isPermanent && (outcome.isAboutMessage ?? !isAboutDestination(record.status));
    const step = nextStep(settings, outcome, pass, {
      isTest: data.isTest === true,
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

    const isEarly = await gate.leave(id, data, pass, {
      outcome: outcome.kind,
      reason: error ? JSON.stringify(error) : undefined,
      attempt: JSON.stringify(Object.assign(record, { next_attempt_at }) satisfies Attempt),
      pausesProvider: outcome.kind === 'retry' && outcome.pausesProvider,
      isAboutDestination: isPermanent ? !isRefused : undefined,
      invalidFor: result.isInvalid ? channel.type : undefined,
      digest: error ? undefined : digest,
      digestLimit: nextDigestLimit(pass.digestLimit, digest, { isDelivered: !error, isRefused }),
      isSlow: duration_ms >= SLOW_MS || error?.code === 'timeout',
      ...step,
    });
    if (outcome.kind === 'moved') await learn(store, keyring, channel, channel.changed(outcome.changes));
    if (error === null) {
      for (const each of [{ id }, ...(digest?.others ?? [])])
        metrics.delivered(channel.type, Date.now() - acceptedAt(each.id));
      while (digest && (await gate.cover(data)));
    }
    if (retryInMs === undefined) return { reason: error };
    return { reason: error, retryInMs: isEarly ? Math.min(retryInMs, EARLY_RETRY_MS) : retryInMs };
  };
}

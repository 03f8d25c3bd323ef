import { setTimeout as sleep } from 'node:timers/promises';
import { DelayedError, UnrecoverableError, type Job } from 'bullmq';
import type { OpenChannel, SealedChannel } from '../channels/opener.js';
import { learn } from '../channels/writes.js';
import {
  acceptedAt,
  DELIVERY_FORMAT,
  DELIVERY_ID,
  type Attempt,
  type DeliveryData,
} from '../deliveries/job.js';
import type { Egress } from '../egress/egress.js';
import type { GateAnswer, Pass } from '../gate/enter.js';
import type { Gate } from '../gate/gate.js';
import { messageOf, type Reason } from '../runtime/errors.js';
import type { Complain, Logger } from '../runtime/logger.js';
import type { Store } from '../runtime/redis.js';
import type { Settings } from '../runtime/settings.js';
import { attempt, type AttemptResult } from './attempt.js';
import { RetryError } from './backoff.js';
import type { DeliveryMetrics } from './metrics.js';
import { nextStep } from './retry-policy.js';

// An answer of the gate that took longer than this may be about a lease that has since run out.
const STALE_ANSWER_MS = 2000;
const EARLY_RETRY_MS = 500;
// Well inside the margin of a lease.
const LONGEST_STAGGER_MS = 2000;

interface ProcessorParts {
  settings: Settings;
  store: Store;
  gate: Gate;
  egress: Egress;
  open: (channel: SealedChannel) => OpenChannel;
  metrics: DeliveryMetrics;
  logger: Logger;
  complain: Complain;
}

/** Channels that hang time out together. Their next handshakes, all at once, would stall healthy ones. */
async function stagger(timeoutMs: number): Promise<void> {
  const [started, waitMs] = [performance.now(), Math.random() * Math.min(timeoutMs / 5, LONGEST_STAGGER_MS)];
  await sleep(waitMs);
  if (performance.now() - started > waitMs + STALE_ANSWER_MS)
    throw new Error('The worker stood still for too long.');
}

type DeliveryJob = Job<DeliveryData>;

/** The BullMQ side of a delivery: the one place where outcomes become exceptions. */
export function createProcessor(parts: ProcessorParts): (job: DeliveryJob, token?: string) => Promise<void> {
  const { settings, store, gate, egress, open, metrics, logger, complain } = parts;

  async function enter(id: string, data: DeliveryData, token: string): Promise<GateAnswer> {
    const asked = performance.now();
    const answer = await gate.enter(id, data, token);
    const isStale = answer.verdict === 'go' && performance.now() - asked > STALE_ANSWER_MS;
    return isStale ? gate.enter(id, data, token) : answer;
  }

  /** For faults on our side, such as a wrong key. It spends no attempt, and asks less often as it goes on. */
  function postpone(id: string, error: unknown): never {
    complain('deliveries are waiting until this is mended', error);
    const delayMs = Math.min(60_000, 1000 + (Date.now() - acceptedAt(id)) / 4);
    throw new RetryError(`Waiting, not failed: ${messageOf(error)}`, Math.round(Math.max(1000, delayMs)));
  }

  function fail(reason: Reason): never {
    metrics.failed(reason.code);
    throw new UnrecoverableError(reason.message);
  }

  async function deliver(job: DeliveryJob, id: string, pass: Pass): Promise<void> {
    const { data } = job;
    let channel: OpenChannel;
    let result: AttemptResult;
    try {
      if (pass.isHanging) await stagger(settings.timeoutMs);
      channel = open(pass.channel);
      result = await attempt(egress, channel, data.event);
    } catch (error) {
      await gate.leave(id, data, pass, { outcome: 'unsent' });
      postpone(id, error);
    }

    const { outcome, record } = result;
    const { error, duration_ms } = record;
    const step = nextStep(settings, outcome, pass, { isTest: data.isTest === true, durationMs: duration_ms });
    const next_attempt_at =
      step.retryInMs === undefined ? null : new Date(Date.now() + step.retryInMs).toISOString();
    metrics.attempted(channel.type, outcome.kind, duration_ms);
    logger[error ? 'warn' : 'info'](
      {
        delivery_id: id,
        event_id: data.event.id,
        channel_id: data.channel,
        channel_type: channel.type,
        attempt: step.attemptsSpent,
        outcome: outcome.kind,
        address: record.address,
        status: record.status,
        duration_ms,
        reason: error ?? undefined,
        next_attempt_at: next_attempt_at ?? undefined,
      },
      'attempt',
    );

    const isEarly = await gate.leave(id, data, pass, {
      outcome: outcome.kind,
      reason: error ? JSON.stringify(error) : undefined,
      attempt: JSON.stringify({ ...record, next_attempt_at } satisfies Attempt),
      pausesProvider: outcome.kind === 'retry' && outcome.pausesProvider,
      ...step,
    });
    if (outcome.kind === 'moved') {
      await learn(store, channel, channel.changed(outcome.changes));
      job.opts.lifo = true;
    }
    if (error === null) metrics.delivered(channel.type, Date.now() - acceptedAt(id));
    else if (step.retryInMs === undefined) fail(error);
    else
      throw new RetryError(
        error.message,
        isEarly ? Math.min(step.retryInMs, EARLY_RETRY_MS) : step.retryInMs,
      );
  }

  return async (job, token = '') => {
    const { id = '', data } = job;
    if (!DELIVERY_ID.test(id))
      throw new UnrecoverableError('This is not a delivery. Add messages to the inbox queue.');
    // Set on every run rather than stored. The gate keeps the count, so BullMQ must never give up by itself.
    job.opts.attempts = Number.MAX_SAFE_INTEGER;
    job.opts.backoff = { type: 'custom' };
    job.opts.stackTraceLimit = 0;
    if (data.format !== DELIVERY_FORMAT)
      postpone(id, 'A newer release wrote this delivery. Upgrade this worker.');

    const answer = await enter(id, data, token).catch((error: unknown) => postpone(id, error));
    switch (answer.verdict) {
      case 'go':
        return deliver(job, id, answer);
      case 'wait':
        await job.moveToDelayed(Date.now() + answer.waitMs, token);
        // The sweep does the same, should this fail.
        gate.parked(data).catch(() => undefined);
        throw new DelayedError();
      case 'refuse':
        logger.warn(
          { delivery_id: id, event_id: data.event.id, channel_id: data.channel, reason: answer.reason },
          'not sent',
        );
        return fail(answer.reason);
      case 'ended':
        if (answer.reason) throw new UnrecoverableError(answer.reason.message);
        return;
      case 'lost':
        // This tells BullMQ to leave the job alone. Its stall check hands it to a worker again.
        throw new DelayedError();
    }
  };
}

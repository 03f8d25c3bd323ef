import { DelayedError, UnrecoverableError, type Job } from 'bullmq';
import {
  acceptedAt,
  DELIVERY_ID,
  isDeliveryData,
  isNewerData,
  type DeliveryData,
} from '../store/deliveries/job.js';
import type { GateAnswer } from '../dispatch/answer.js';
import { MOST_FAULTS } from '../dispatch/gate.js';
import { ignoreProducerOptions, retryFirst, retryWithoutLimit } from '../redis/queues/internals.js';
import { messageOf, RecurringError, type Reason } from '../base/errors.js';
import { RetryError } from './backoff.js';
import { createDeliver, logFieldsOf, STALE_PASS_MS, type DeliveryParts } from './deliver.js';
import { createShortageReport, ShortageError } from './shortage.js';

type Processor = (job: Job<unknown>, token?: string) => Promise<void>;

/** The error that tells BullMQ what to do with the job, or nothing for one that is delivered. */
type Verdict = Error | undefined;

/** The BullMQ side of a delivery: the one place where outcomes become exceptions. */
export function createProcessor(parts: DeliveryParts): Processor {
  const { gate, metrics, logger, complain } = parts;
  const deliver = createDeliver(parts);
  const reportShortage = createShortageReport(parts);

  async function enter(id: string, data: DeliveryData, token: string): Promise<GateAnswer> {
    const asked = performance.now();
    const answer = await gate.enter(id, data, token);
    const isStale = answer.verdict === 'go' && performance.now() - asked > STALE_PASS_MS;
    return isStale ? gate.enter(id, data, token) : answer;
  }

  function fail(reason: Reason): Verdict {
    metrics.failed(reason.code);
    return new UnrecoverableError(reason.message);
  }

  async function run(job: Job<unknown>, id: string, data: DeliveryData, token: string): Promise<Verdict> {
    const answer = await enter(id, data, token);
    switch (answer.verdict) {
      case 'go': {
        const { reason, retryInMs } = await deliver(id, data, answer);
        if (reason === null) return undefined;
        if (retryInMs === 0) retryFirst(job);
        return retryInMs === undefined ? fail(reason) : new RetryError(reason.message, retryInMs);
      }
      case 'wait':
        await job.moveToDelayed(Date.now() + answer.waitMs, token);
        // The sweep does the same, should this fail.
        gate.parked(data).catch(() => undefined);
        return new DelayedError();
      case 'refuse':
        logger.warn({ ...logFieldsOf(id, data), reason: answer.reason }, 'not sent');
        return fail(answer.reason);
      case 'ended':
        return answer.reason && new UnrecoverableError(answer.reason.message);
      case 'lost':
        // This tells BullMQ to leave the job alone. Its stall check hands it to a worker again.
        return new DelayedError();
    }
  }

  /** Trouble on our side, such as a wrong key, spends no attempt, and is tried less often as it goes on. */
  async function postpone(
    id: string,
    data: DeliveryData | undefined,
    token: string,
    error: unknown,
  ): Promise<Verdict> {
    if (error instanceof ShortageError) {
      const waiting = new RetryError(`Waiting, not failed: ${error.message}`, reportShortage(error));
      // Someone is waiting for a test's result, and should hear the cause.
      const reason: Reason = { code: 'internal_error', message: error.message };
      return data?.isTest && (await gate.countFault(id, data, token, reason)) ? fail(reason) : waiting;
    }
    if (error instanceof RecurringError) {
      const message = `The service could not handle this delivery in ${MOST_FAULTS} tries. ${error.message}.`;
      const reason: Reason = { code: 'internal_error', message };
      if (await gate.countFault(id, data, token, reason)) {
        logger.error({ ...logFieldsOf(id, data), reason }, 'not sent');
        return fail(reason);
      }
    } else complain('deliveries are waiting until this is mended', error, logFieldsOf(id, data));
    const delayMs = Math.min(60_000, 1000 + (Date.now() - acceptedAt(id)) / 4);
    return new RetryError(`Waiting, not failed: ${messageOf(error)}`, Math.round(Math.max(1000, delayMs)));
  }

  function process(job: Job<unknown>, id: string, token: string): Promise<Verdict> {
    const { data } = job;
    if (isDeliveryData(data))
      return run(job, id, data, token).catch((error: unknown) => postpone(id, data, token, error));
    const error = isNewerData(data)
      ? 'A newer release wrote this delivery. Upgrade this worker.'
      : new RecurringError('Its record in Redis cannot be read');
    return postpone(id, undefined, token, error);
  }

  return async (job, token = '') => {
    const { id = '' } = job;
    if (!DELIVERY_ID.test(id)) {
      ignoreProducerOptions(job);
      throw new UnrecoverableError('This is not a delivery. Add messages to the inbox queue.');
    }
    // The gate keeps the count of attempts.
    retryWithoutLimit(job);
    const verdict = await process(job, id, token);
    if (verdict) throw verdict;
  };
}

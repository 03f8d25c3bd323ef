import { messageOf, RecurringError } from '../base/errors.js';
import { traceIdOf } from '../base/tracing/traceparent.js';
import {
  MOST_FAULTS,
  reportOf,
  type Claim,
  type Ending,
  type Failures,
  type Report,
} from '../dispatch/turn.js';
import { acceptedAt, placementOf, readDeliveryData, type DeliveryData } from '../store/deliveries/job.js';
import {
  createDeliver,
  logFieldsOf,
  StaleClaimError,
  type ClaimTime,
  type DeliveryParts,
} from './deliver.js';
import { createShortageReport, ShortageError } from './shortage.js';

/** For a delivery that spends no attempts, and is tried less often as it grows older. */
const waitByAge = (ageMs: number): number => Math.round(Math.min(60_000, 1000 + Math.max(0, ageMs) / 4));

export interface Processor {
  /** It never rejects: trouble of our own is a report too. */
  process(claim: Claim, token: string, time: ClaimTime): Promise<Report>;
  /** Counts and logs what the dispatcher has failed. */
  noteFailures(failures: Failures): void;
}

export function createProcessor(parts: DeliveryParts): Processor {
  const { metrics, logger, complain } = parts;
  const deliver = createDeliver(parts);
  const reportShortage = createShortageReport(parts);

  /** Trouble on our side, such as a missing key, spends no attempt, and is tried less often as it goes on. */
  function postpone(id: string, data: DeliveryData | undefined, { now }: ClaimTime, error: unknown): Ending {
    const waitsFor = messageOf(error);
    if (error instanceof StaleClaimError) return { outcome: 'postponed', waitsFor, retryInMs: 0 };
    if (error instanceof ShortageError) {
      const ending = { ...error.consequences, waitsFor, retryInMs: reportShortage(error) };
      // Someone is waiting for a test's result, and should hear the cause.
      return data?.isTest
        ? { ...ending, outcome: 'fault', reason: { code: 'internal_error', message: waitsFor } }
        : { ...ending, outcome: 'postponed' };
    }
    const retryInMs = waitByAge(now - acceptedAt(id));
    if (error instanceof RecurringError) {
      const message = `The service could not handle this delivery${data ? ` in ${MOST_FAULTS} tries` : ''}. ${waitsFor}.`;
      return { outcome: 'fault', waitsFor, retryInMs, reason: { code: 'internal_error', message } };
    }
    complain('deliveries are waiting until this is mended', error, logFieldsOf(id, data));
    return { outcome: 'postponed', waitsFor, retryInMs };
  }

  return {
    async process(claim, token, time) {
      const data = readDeliveryData(claim.data);
      let ending: Ending;
      try {
        if (data === undefined) throw new RecurringError('Its record in Redis cannot be read');
        ending = await deliver(claim, data, time);
      } catch (error) {
        ending = postpone(claim.id, data, time, error);
      }
      return reportOf(claim, token, data && placementOf(data), ending);
    },

    noteFailures(failures) {
      for (const { wasAttempted, traceparent, ...fields } of failures) {
        metrics.failed(fields.reason.code);
        const level = fields.reason.code === 'internal_error' ? 'error' : 'warn';
        if (!wasAttempted) logger[level]({ ...fields, linked_trace_id: traceIdOf(traceparent) }, 'not sent');
      }
    },
  };
}

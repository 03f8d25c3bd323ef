import type { Settings } from '../base/settings.js';

const JITTER = 0.2;
const UNEXPECTED_RETRY_MS = 2000;

/** The wait after the `attempt`th failure: doubling from the base to the maximum, give or take a fifth. */
export function backoffMs(
  { backoffBaseMs, backoffMaxMs }: Pick<Settings, 'backoffBaseMs' | 'backoffMaxMs'>,
  attempt: number,
  random = Math.random(),
): number {
  const wait = Math.min(backoffBaseMs * 2 ** (attempt - 1), backoffMaxMs);
  return Math.round(wait * (1 + JITTER * (2 * random - 1)));
}

/** Thrown at BullMQ to have a job run again. Its message is what Bull Board shows meanwhile. */
export class RetryError extends Error {
  readonly delayMs: number;

  constructor(message: string, delayMs: number) {
    super(message);
    this.delayMs = delayMs;
  }
}

/** BullMQ's custom backoff. Any other error is trouble of our own, which must never fail a delivery. */
export function backoffStrategy(_attemptsMade: number, _type?: string, error?: Error): number {
  return error instanceof RetryError ? error.delayMs : UNEXPECTED_RETRY_MS;
}

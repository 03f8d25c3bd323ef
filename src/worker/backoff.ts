import type { Settings } from '../base/settings.js';

const JITTER = 0.2;

/** The wait after the `attempt`th failure: doubling from the base to the maximum, give or take a fifth. */
export function backoffMs(
  { backoffBaseMs, backoffMaxMs }: Pick<Settings, 'backoffBaseMs' | 'backoffMaxMs'>,
  attempt: number,
  random = Math.random(),
): number {
  const wait = Math.min(backoffBaseMs * 2 ** (attempt - 1), backoffMaxMs);
  return Math.round(wait * (1 + JITTER * (2 * random - 1)));
}

/** For a delivery that spends no attempts, and is tried less often as it grows older. */
export const waitByAge = (ageMs: number): number =>
  Math.round(Math.min(60_000, 1000 + Math.max(0, ageMs) / 4));

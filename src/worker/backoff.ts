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

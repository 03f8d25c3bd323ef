import { expect, test } from '@jest/globals';
import { runFaults } from './harness/run.js';
import { scenarios } from './harness/scenarios.js';

test('under every fault of workers, Redis, DNS and receivers, nothing is lost, stuck or out of order', async () => {
  const { kinds, ...shape } = scenarios.faults;
  const load = { seed: 1, deliveries: 800, perSecond: 80, channels: 40, cronJobs: 80, settleMs: 90_000 };
  const result = await runFaults({ ...shape, ...load, faults: kinds });
  expect(result.violations).toEqual([]);
  // The faults were felt.
  expect(result.repeatedCalls).toBeGreaterThan(0);
  expect(Object.keys(result.errors).join()).toMatch(/OOM/);
  expect(Object.keys(result.errors).join()).toMatch(/cannot reach Redis/);
}, 180_000);

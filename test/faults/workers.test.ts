import { expect, test } from '@jest/globals';
import { waitFor } from '../support/wait.js';
import { runFaults } from './harness/run.js';
import { scenarios } from './harness/scenarios.js';

const load = { seed: 2, deliveries: 400, perSecond: 80, channels: 10, cronJobs: 20, settleMs: 90_000 };

test.concurrent(
  'order holds under random failures and worker kills',
  async () => {
    const faults = Array(4).fill('worker killed');
    const result = await runFaults({
      ...scenarios.faults,
      ...load,
      sparesOne: false,
      failureRate: 0.25,
      faults,
    });
    expect(result.violations).toEqual([]);
    expect(result.failedAttempts).toBeGreaterThan(50);
  },
  150_000,
);

test('a rolling restart loses none and duplicates none', async () => {
  const faults = Array(3).fill('worker terminated');
  const result = await runFaults({ ...scenarios.rolling, ...load, faults });
  expect(result).toMatchObject({ violations: [], duplicates: 0 });
}, 150_000);

test('the harness reports a delivery that is deleted behind its back, and a key that is left', async () => {
  const { violations } = await runFaults({
    ...{ ...scenarios.rolling, ...load, deliveries: 40, settleMs: 3000 },
    faults: ['sabotage'],
    moreFaults: (redis) => ({
      async sabotage() {
        const [id] = await waitFor('a delivery', async () => {
          const ids = await redis.zrange('{cronengine}:deliveries:completed', '0', '0');
          return ids.length > 0 && ids;
        });
        await redis.multi().del(`{cronengine}:deliveries:${id}`).set('{cronengine}:gate:stray:1', 1).exec();
      },
    }),
  });
  expect(violations.filter((violation) => violation.startsWith('vanished'))).toHaveLength(1);
  expect(violations).toContain('left behind: {cronengine}:gate:stray:1');
}, 150_000);

import { expect, test } from '@jest/globals';
import { SHORT_LOCKS } from '../support/timings.js';
import { waitFor } from '../support/wait.js';
import { check, type Evidence, type Recorded } from './harness/check.js';
import { runFaults } from './harness/run.js';
import { scenarios } from './harness/scenarios.js';

const delivered = (key: string): Recorded => ({
  key,
  state: 'delivered',
  reason: undefined,
  attempts: 1,
});
const withOlder = (changes: Partial<Recorded>) => ({
  history: [{ ...delivered('down'), ...changes }, delivered('up')],
});

const sound: Evidence = {
  accepted: new Map(
    ['down', 'up'].map((key, index) => [key, { isRefused: false, order: { of: 'job', runId: index + 1 } }]),
  ),
  history: [delivered('down'), delivered('up')],
  taken: ['down', 'up'],
  leftovers: [],
  maxAttempts: 3,
};

test.each<[string, Partial<Evidence>]>([
  ['vanished: down', { history: [delivered('up')] }],
  ['stuck: down', withOlder({ state: 'pending' })],
  ['failed with no reason: down', withOlder({ state: 'failed' })],
  ['given up too soon: down', withOlder({ state: 'failed', reason: 'HTTP 503' })],
  ['delivered, but never arrived: down', { taken: ['up'] }],
  ['out of order: down', { taken: ['up', 'down'] }],
  ['in the history twice: up', { history: [...sound.history, delivered('up')] }],
  ['never asked for: other', { history: [...sound.history, delivered('other')] }],
  ['left behind: key', { leftovers: ['key'] }],
])('finds "%s"', (violation, changes) => {
  expect(check({ ...sound, ...changes }).violations).toEqual([violation]);
});

test('counts duplicates, and apart from them those that come after a newer incident event', () => {
  const result = check({ ...sound, taken: ['down', 'down', 'up', 'down', 'up'] });
  expect(result).toMatchObject({ violations: [], delivered: 2, duplicates: 3, lateDuplicates: 1 });
});

test('a short soak with failures and a kill finds a delivery that was deleted, a stray key, and nothing else', async () => {
  const { violations, failedAttempts } = await runFaults({
    ...{ ...scenarios.rolling, seed: 2, deliveries: 150, perSecond: 100, channels: 10, cronJobs: 20 },
    ...{ failureRate: 0.2, settleMs: 40_000, tidyMs: 0, timings: SHORT_LOCKS },
    faults: ['worker killed', 'sabotage'],
    moreFaults: ({ context: { store, queues } }) => ({
      async sabotage() {
        await waitFor('a delivery', async () => (await queues.deliveries.clean(0, 1, 'completed')).length);
        await store.redis.set(`${store.prefix}:stray`, 1);
      },
    }),
  });
  // The fleet had no time to tidy up.
  expect(violations.filter((violation) => !violation.startsWith('left behind'))).toEqual([
    expect.stringMatching(/^vanished/),
  ]);
  expect(violations).toContain('left behind: stray');
  expect(failedAttempts).toBeGreaterThan(10);
}, 120_000);

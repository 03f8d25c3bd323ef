import { expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { loadSettings } from '../../src/base/settings.js';
import { backoffMs } from '../../src/worker/backoff.js';
import { nextStep } from '../../src/worker/retry-policy.js';

const settings = loadSettings({ NOTIFY_ENCRYPTION_KEYS: generateKey() });
const ordinary = { isTest: false, durationMs: 100 };
const retry = (pauseMs?: number) => ({ kind: 'retry', message: '', pauseMs }) as const;

test('the wait doubles to the maximum, give or take a fifth, and 40 attempts last about 30 hours', () => {
  expect([1, 2, 3, 11, 5000].map((attempt) => backoffMs(settings, attempt, 0.5))).toEqual([
    5000, 10_000, 20_000, 3_600_000, 3_600_000,
  ]);
  expect([0, 1].map((random) => backoffMs(settings, 1, random))).toEqual([4000, 6000]);
  const total = Array.from({ length: 39 }, (_, index) => backoffMs(settings, index + 1, 0.5)).reduce(
    (sum, wait) => sum + wait,
  );
  expect(Math.round(total / 3_600_000)).toBe(30);
});

test('the wait is the longer of the backoff and the capped Retry-After', () => {
  const waitFor = (pauseMs: number) =>
    nextStep(settings, retry(pauseMs), { attemptsSpent: 0 }, ordinary).retryInMs;
  expect(waitFor(0)).toBeGreaterThanOrEqual(4000);
  expect([waitFor(120_000), waitFor(Infinity)]).toEqual([120_000, 3_600_000]);
});

test('an early attempt is free and leaves the backoff as it was; the last one ends the delivery', () => {
  expect(nextStep(settings, retry(), { attemptsSpent: 39, dueInMs: 9000 }, ordinary)).toEqual({
    attemptsSpent: 39,
    retryInMs: 8900,
  });
  expect(nextStep(settings, retry(), { attemptsSpent: 39 }, ordinary)).toEqual({ attemptsSpent: 40 });
});

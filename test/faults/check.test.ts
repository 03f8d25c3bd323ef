import { expect, test } from '@jest/globals';
import { check, type Evidence, type Recorded } from './harness/check.js';

const delivered = (key: string): Recorded => ({
  key,
  state: 'delivered',
  reason: undefined,
  attempts: 1,
  isRescued: false,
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
  hasFailedOver: false,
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

test('counts a delivery that was rescued too late to keep its place', () => {
  const result = check({ ...sound, ...withOlder({ isRescued: true }), taken: ['up', 'down'] });
  expect(result).toMatchObject({ violations: [], rescued: 1, rescuedLate: 1 });
});

import { expect, test } from '@jest/globals';
import { retryAfterMs } from '../../src/providers/retry-after.js';
import vectors from '../vectors/retry-after.json' with { type: 'json' };

const now = Date.parse(vectors.now);

test.each(vectors.cases)('Retry-After "$header": $why', ({ header, seconds }) => {
  expect(retryAfterMs({ headers: { 'retry-after': header } }, now)).toBe(
    seconds === null ? undefined : seconds * 1000,
  );
});

test('of a repeated header the longest wait counts, and of none nothing', () => {
  expect(retryAfterMs({ headers: { 'retry-after': ['5', 'soon', '30'] } }, now)).toBe(30_000);
  expect(retryAfterMs({ headers: {} }, now)).toBeUndefined();
});

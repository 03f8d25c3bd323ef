import { expect, test } from '@jest/globals';
import type { EventType } from '../../../src/contract/event.js';
import { formatDuration } from '../../../src/providers/chat/duration.js';
import { summarise } from '../../../src/providers/summary.js';
import { sampleEvent } from '../../support/events.js';

test.each([
  [-5, '-5 ms'],
  [0, '0 ms'],
  [999, '999 ms'],
  [1000, '1 second'],
  [1540, '1.5 seconds'],
  [59_960, '1 minute'],
  [125_000, '2 minutes 5 seconds'],
  [3_599_700, '1 hour'],
  [3_605_000, '1 hour'],
  [183_900_000, '2 days 3 hours'],
])('%i ms reads as %s', (milliseconds, expected) => {
  expect(formatDuration(milliseconds)).toBe(expected);
});

const since = (clock: string, failures = 3) => ({ failures, started_at: `2026-07-25T${clock}Z` });

test.each<[EventType, unknown, string | null]>([
  ['job.failed', since('07:57:10'), '3 failures in a row so far.'],
  ['job.failed', since('08:09:10', 1), '1 failure so far.'],
  ['job.recovered', since('07:57:10'), 'Was down for 12 minutes, with 3 failures in a row.'],
  ['job.recovered', since('08:09:10'), 'Back after 3 failures in a row.'],
  ['job.recovered', since('09:00:00', 1), 'Back after 1 failure.'],
  ['job.failed', 'INC-12', null],
  ['job.recovered', { failures: 3, started_at: 'yesterday' }, null],
])('%s with the incident %j', (type, incident, note) => {
  expect(summarise(sampleEvent({ type, incident })).note).toBe(note);
});

test('a name becomes one line, and an error loses only what cannot be shown', () => {
  const job = { name: ' a\r\n\tb\u202e\0 \ud83d' };
  const run = { error: '\x1b[31mFatal\x1b[0m\r\n\r\n\r\n\tat 👩‍💻\n' };
  expect(summarise(sampleEvent({ job, run }))).toMatchObject({
    name: 'a b \ufffd',
    error: 'Fatal\n\n\tat 👩‍💻',
  });
});

test('a name or error that is all invisible counts as none', () => {
  const event = sampleEvent({ job: { name: '\u200b' }, run: { error: '\u3164 \ufeff' } });
  expect(summarise(event)).toMatchObject({ name: 'job 7', error: null });
});

import { expect, test } from '@jest/globals';
import type { EventType } from '../../../src/contract/event.js';
import { formatDuration } from '../../../src/providers/chat/duration.js';
import { summarise as summariseFor } from '../../../src/providers/summary.js';
import { sampleEvent } from '../../support/events.js';
import { ORIGIN } from './channels.js';

const summarise = (event) => summariseFor(event, ORIGIN);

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
  ['job.recovered', { ...since('08:03:10'), in_a_row: 1 }, 'Was down for 6 minutes, with 3 failures.'],
  [
    'job.failed',
    { ...since('07:57:10'), reminder: true },
    'Reminder: it has been failing since 2026-07-25 07:57:10 UTC, with 3 failures in a row.',
  ],
  ['job.failed', 'INC-12', null],
  ['job.recovered', { failures: 3, started_at: 'yesterday' }, null],
])('%s with the incident %j', (type, incident, note) => {
  expect(summarise(sampleEvent({ type, incident })).note).toBe(note);
});

test("a fallback's message says which channel could not be told and why, within the room of an error", () => {
  const fallback = { channel_id: '12', channel_type: 'slack', reason: 'The channel is archived.' };
  const summary = summarise(sampleEvent({ fallback, run: { error: 'x'.repeat(5000) } }));
  expect(summary.fallback).toBe(
    'Sent here because the slack channel 12 could not be told: The channel is archived.',
  );
  expect((summary.error! + summary.fallback).length).toBeLessThanOrEqual(1000);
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

test.each([
  ['colon parameters', '\x1b[38:5:196mdisk full\x1b[4:3m'],
  ['private and intermediate bytes', '\x1b[?25l\x1b[2 qdisk full\x1b[>4;2m'],
  ['a character set and a saved cursor', '\x1b(B\x1b7disk full\x1b8'],
  ['an OSC title', '\x1b]0;backup – running\x07disk full'],
  ['an OSC link', '\x1b]8;;https://example.com/a?b=(c)\x1b\\disk full\x1b]8;;\x1b\\'],
  ['DCS and APC', '\x1bPq#0;2;0;0;0~~\x1b\\disk full\x1b_Gf=24;AAAA\x1b\\'],
  ['8-bit CSI', '\x9b38:5:196mdisk full'],
  ['8-bit OSC', '\x9d0;title\x9cdisk full'],
  ['8-bit DCS', '\x901$r0m\x9cdisk full'],
])('terminal escapes go: %s', (_form, text) => {
  expect(summarise(sampleEvent({ job: { name: text }, run: { error: text } }))).toMatchObject({
    name: 'disk full',
    error: 'disk full',
  });
});

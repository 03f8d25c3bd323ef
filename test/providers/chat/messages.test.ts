import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { eventTypes } from '../../../src/contract/event.js';
import { sampleEvent } from '../../support/events.js';
import { chatTypes, senderOf } from './channels.js';
import { anyLink, anyText } from './hostile.js';
import { read } from './reading.js';

const HISTORY = 'https://cronengine.com/jobs/history?id=7';

const anyEvent = fc.record({
  id: fc.stringMatching(/^[!-~][ -~]{0,198}[!-~]$/, { size: 'max' }),
  type: fc.constantFrom(...eventTypes),
  test: fc.boolean(),
  incident: fc.oneof(fc.jsonValue(), fc.constant({ failures: 3, started_at: '1970-01-01T00:00:00Z' })),
  job: fc.record({
    name: anyText,
    history_url: anyLink,
  }),
  run: fc.record({
    error: fc.option(anyText),
    http_status: fc.option(fc.integer()),
    duration_ms: fc.option(fc.maxSafeInteger()),
  }),
});

describe.each(chatTypes)('%s', (type) => {
  const sender = senderOf(type);

  /** What a reader sees. Every message must be accepted, ping nobody and keep its event ID. */
  function show(changes: Parameters<typeof sampleEvent>[0] = {}) {
    const event = sampleEvent(changes);
    const verdict = read(type, sender.render(event, 0));
    expect(verdict.text).toContain(`Event ID: ${event.id}`);
    return verdict;
  }

  test('shows the outcome, status, duration, error and link', () => {
    const { preview, text, links } = show();
    expect(preview).toBe('🚨 Job failed: Nightly invoice sync');
    expect(text).toMatch(/HTTP status\W+503 Service Unavailable\W+Duration\W+812 ms/);
    expect(text).toContain('The endpoint returned HTTP 503.');
    expect(links).toEqual([HISTORY]);
  });

  test('tells the event types apart by their first character', () => {
    expect(new Set(eventTypes.map((type) => [...show({ type }).preview][0])).size).toBe(4);
  });

  test('shows an incident, and says that a test is a test', () => {
    const incident = { failures: 3, started_at: '2026-07-25T07:57:10Z' };
    expect(show({ incident }).text).toContain('3 failures in a row');
    expect(show({ type: 'job.recovered', incident }).text).toContain('down for 12 minutes');
    expect(show({ test: true }).preview).toMatch(/^🧪 Test message/);
    expect(show({ test: true }).text).toContain('only a test');
  });

  test('shortens a long name', () => {
    expect(show({ job: { name: 'sync-'.repeat(40) } }).text).toContain('sync-'.repeat(26));
    expect(show({ job: { name: '&'.repeat(9000) } }).text).toMatch(/Job failed: &+…\n/);
  });

  test.each([
    ['2,900 <', '<'.repeat(2900), /\s<{350,} … \[truncated\] … <{350,}\n/],
    [
      'a<b& 2,000 times',
      'a<b&'.repeat(2000),
      /\s(a<b&){100,}(a|a<|a<b)? … \[truncated\] … (<b&|b&|&)?(a<b&){100,}\n/,
    ],
    ['3,000 emoji', '🔥'.repeat(3000), /\s🔥{200,} … \[truncated\] … 🔥{200,}\n/u],
    ['3,000 emoji between two x', `x${'🔥'.repeat(3000)}x`, /\sx🔥{200,} … \[truncated\] … 🔥{200,}x\n/u],
    ['8,192 backticks', '`'.repeat(8192), /\s[`\u200b]{450,} … \[truncated\] … [`\u200b]{450,}\n/],
  ])('cuts an error of %s cleanly, and keeps the link', (_name, error, expected) => {
    const { text, links } = show({ run: { error } });
    expect(text).toMatch(expected);
    expect(links).toEqual([HISTORY]);
  });

  test.each([
    '<!channel> @here @everyone',
    '<@123> <@&456> @someone /start',
    '*a* _b_ ~~c~~ ||d|| `e` \\ :fire:',
    '[x](https://a.example) <https://a.example|x> <a href="https://a.example">x</a> &amp;',
  ])('shows %s literally', (words) => {
    const { preview, text, links } = show({ job: { name: words }, run: { error: `(${words})` } });
    expect(preview).toBe(`🚨 Job failed: ${words}`);
    expect(text).toContain(`(${words})`);
    expect(links).toEqual([HISTORY]);
  });

  test('does not let an error close its code block', () => {
    expect(show({ run: { error: '```[x](https://a.example)```' } }).links).toEqual([HISTORY]);
  });

  test.each([null, '   '])('has no empty part when the error is %j and the rest is missing', (error) => {
    const run = { http_status: null, duration_ms: null, error };
    const { preview, text } = show({ job: { name: '', history_url: '' }, run });
    expect(preview).toBe('🚨 Job failed: job 7');
    expect(text).toMatch(/no response\W+Duration\W+unknown/);
    expect(text).not.toMatch(/Error|history|null|```/);
  });

  test.each([
    'http://cron:8080/jobs/7',
    'https://',
    '/jobs/7?a=1&b_c_d=2',
    'tg://user?id=1',
    `https://a.example/${'é'.repeat(400)}`,
  ])('shows a link that may not work as text (%#)', (history_url) => {
    const { text, links } = show({ job: { history_url } });
    expect(text).toContain(history_url);
    expect(links).toEqual([]);
  });

  test.each([
    [' https://a.example/a b|(c)?d="<e>"&f ', 'https://a.example/a%20b%7C%28c%29?d=%22%3Ce%3E%22&f'],
    ['http://192.0.2.1:8080/7', 'http://192.0.2.1:8080/7'],
    ['https://a.example/?'.padEnd(2048, '&'), 'https://a.example/?'.padEnd(2048, '&')],
  ])('keeps an awkward link whole beside the longest texts (%#)', (history_url, expected) => {
    const long = '&'.repeat(8192);
    const { links } = show({
      id: long.slice(0, 200),
      job: { name: long, history_url },
      run: { error: long },
    });
    expect(links).toEqual([expected]);
  });

  test('any name, error and link is accepted, and makes at most one link', () => {
    const property = fc.property(anyEvent, (changes) => {
      const { text, links } = show(changes);
      expect(links.length).toBeLessThanOrEqual(1);
      if (/[!-~]/.test(changes.job.history_url[0] ?? '')) expect(text).toMatch(/run history/i);
    });
    fc.assert(property, { seed: 4, numRuns: 400 });
  });
});

import { describe, expect, test } from '@jest/globals';
import type { WebhookEvent } from '../../../src/contract/event.js';
import { kits } from '../../support/stand-ins/kits.js';
import { chatTypes } from '../chat/channels.js';
import { digest, drain, eventOf, failed, linkOf, nameOf, range, recovered } from './digesting.js';

const at = (clock: string, id = 1) => ({ run: { id, fired_at: `2026-07-25T${clock}Z` } });
const incident = { failures: 3, started_at: '2026-07-25T07:57:10Z' };

describe.each(chatTypes)('%s', (type) => {
  const show = (...events: WebhookEvent[]) => digest(type, events);
  /** Without the link's label and address, which only some formats have. */
  const linesOf = (text: string) =>
    text
      .replace(/ · history(: \S+)?/g, '')
      .split('\n')
      .filter(Boolean);

  test("a failure of its own is not left behind a storm's, and a digest says when more waits than it saw", () => {
    const events = [...range(200).map((id) => failed(id)), failed(201, { run: { error: 'Disk full' } })];
    const { preview, text } = digest(type, events, 2000);
    expect([preview, text]).toEqual([
      expect.stringMatching(/\(\d+\+ more to follow\)/),
      expect.stringMatching(/Disk full[^]*2000 other events still to come may change this/),
    ]);
  });

  test('leads with failing jobs by error, and then tells of the rest', () => {
    const { preview, text, links, covered } = show(
      eventOf('job.run.succeeded', 6),
      recovered(4, { incident }),
      failed(5),
      failed(1, { incident }),
      failed(2, { run: { error: null, http_status: null } }),
      failed(3),
      recovered(5),
      eventOf('job.run.succeeded', 6, at('08:10:00')),
    );
    expect(preview).toBe('🚨 3 jobs failing, 1 recovered, 1 failed and recovered, 1 ran successfully');
    expect(linesOf(text)).toEqual([
      preview,
      '🚨 Failing (3)',
      'HTTP status: no response',
      `• ${nameOf(2)}`,
      'The endpoint returned HTTP 503.',
      `• ${nameOf(1)} (3 in a row)`,
      `• ${nameOf(3)}`,
      '✅ Recovered (1)',
      `• ${nameOf(4)} (down for 12 minutes)`,
      '🔁 Failed and recovered (1)',
      `• ${nameOf(5)}`,
      '🟢 Latest run succeeded (1)',
      `• ${nameOf(6)} (2 runs succeeded)`,
      'Digest of 8 events, up to 2026-07-25 08:10:00 UTC.',
      expect.stringContaining('CronEngine'),
    ]);
    expect(links).toEqual([2, 1, 3, 4, 5, 6].map(linkOf));
    expect(covered).toEqual(range(8, 0));
  });

  test("goes by a job's last event, and names a lone failure in the preview", () => {
    const { preview, text } = show(failed(1), recovered(1), failed(1, { run: { error: 'Disk full' } }));
    expect(preview).toBe(`🚨 1 job failing (${nameOf(1)})`);
    expect(linesOf(text).slice(2, -2)).toEqual(['Disk full', `• ${nameOf(1)} (failed again)`]);
    expect(show(failed(1), recovered(1), failed(1), recovered(1)).text).toContain('(recovered 2 times)');
  });

  test('says "still" only of a job that the channel was told of, and why a fallback is told', () => {
    const incident = { failures: 4, in_a_row: 2, started_at: '2026-07-25T07:00:00Z', reminder: true };
    const fallback = { channel_id: '<!channel>', channel_type: 'webhook', reason: 'No answer.' };
    const { preview, text } = show(failed(1, { incident }), failed(2, { fallback }), failed(3));
    expect(preview).toBe('🚨 2 jobs failing, 1 still failing');
    expect(text).toContain(`${nameOf(1)} (since 2026-07-25 07:00:00 UTC, 2 in a row)`);
    expect(linesOf(text)).toContain(
      'Sent here because the webhook channel <!channel> could not be told: No answer.',
    );
  });

  test('counts runs by job, and finds the latest whatever their order', () => {
    const { preview, text } = show(
      eventOf('job.run.failed', 1, at('08:02:00', 3)),
      eventOf('job.run.succeeded', 1, at('08:02:00', 2)),
      eventOf('job.run.succeeded', 1, at('08:01:00', 4)),
      recovered(2),
    );
    expect(preview).toBe(`❌ 1 job with a failed run (${nameOf(1)}), 1 recovered`);
    expect(text).toContain(`${nameOf(1)} (1 run failed, 2 runs succeeded)`);
  });

  test('weighs a failed run against a recovery by which came later', () => {
    const recovery = recovered(1, at('08:05:00'));
    expect(show(recovery, eventOf('job.run.failed', 1, at('08:04:00'))).preview).toBe('✅ 1 job recovered');
    const { preview, text } = show(recovery, eventOf('job.run.failed', 1, at('08:06:00')));
    expect(preview).toMatch(/^❌/);
    expect(text).toContain('(had recovered, 1 run failed)');
  });

  test('lets a test neither raise a failure nor end one', () => {
    expect(show(failed(1, { test: true })).preview).toBe('🧪 1 job sent only a test');
    const { preview, covered } = show(failed(1), recovered(1, { test: true }));
    expect([preview, covered]).toEqual([`🚨 1 job failing (${nameOf(1)})`, [0, 1]]);
  });

  test('counts many recoveries in one message', () => {
    const { preview, text, covered } = show(...range(400).map((id) => recovered(id)));
    expect([preview, covered.length]).toEqual(['✅ 400 jobs recovered', 400]);
    expect(text).toContain('and 390 more');
  });

  test.each(['job.failed', 'job.run.failed'] as const)(
    'never only counts a job that ends in %s',
    (eventType) => {
      const messages = drain(
        type,
        range(120).map((id) => eventOf(eventType, id)),
      );
      expect(messages.flatMap(({ links }) => links)).toEqual(range(120).map(linkOf));
      const follows = messages.map(({ text }) => text.includes('More follows'));
      expect(follows).toEqual(follows.map((_, index) => index < follows.length - 1));
      expect(follows.length).toBeLessThanOrEqual(3 * (kits[type].digestsForOne ?? 1));
    },
  );

  test('covers the first event, gives failing jobs the rest of the room, and says what follows', () => {
    const others = [eventOf('job.run.succeeded', 201), recovered(202), eventOf('job.run.failed', 203)];
    const { preview, text, covered } = show(...others, ...range(100).map((id) => failed(id)));
    const named = covered.length - 1;
    expect(covered).toEqual([0, ...range(named, 3)]);
    expect(preview).toBe(`🚨 ${named} jobs failing (${100 - named} more to follow), 1 ran successfully`);
    expect(text).toContain(`More follows: ${100 - named} jobs failing, 1 recovered, 1 with a failed run.`);
  });

  test("keeps one error's jobs together across messages", () => {
    const { events } = show(
      ...range(200).map((id) => failed(id, { run: { error: `Error ${'AB'[id % 2]}` } })),
    );
    expect(new Set(events.map(({ run }) => run.error))).toEqual(new Set(['Error B']));
  });

  test('shows a doubtful link as text, and gives the id for one that is too long', () => {
    const addresses = [
      'http://cron:8080/jobs/1',
      `https://a.example/${'é'.repeat(200)}`,
      'x'.repeat(9000),
      '',
      'https://a.example/'.padEnd(512, 'x'),
    ];
    const { text, links } = show(...addresses.map((history_url, id) => failed(id, { job: { history_url } })));
    expect(linesOf(text).slice(3, -2)).toEqual([
      `• ${nameOf(0)} · http://cron:8080/jobs/1`,
      `• ${nameOf(1)} (job 1, link too long to show)`,
      `• ${nameOf(2)} (job 2, link too long to show)`,
      `• ${nameOf(3)}`,
      `• ${nameOf(4)}`,
    ]);
    expect(links).toEqual(addresses.slice(-1));
  });

  test.each([
    '<!channel> @here @everyone <@123> <@&456> @someone /start',
    '*a* _b_ ~~c~~ ||d|| `e` \\ :fire: </code> &amp;',
    '[x](https://a.example) <https://a.example|x> <a href="https://a.example">x</a>',
  ])('shows %s literally', (words) => {
    const hostile = failed(1, { job: { name: words }, run: { error: `(${words})` } });
    const { text, links } = show(hostile, failed(2));
    expect(linesOf(text).slice(2, 4)).toEqual([`(${words})`, `• ${words}`]);
    expect(links).toEqual([1, 2].map(linkOf));
    expect(show(hostile).preview).toContain(words.slice(0, 40));
  });

  test.each(['&', '`', '_', '"', 'あ', '🔥', '\ud83d', '\u200b', '@someone '])(
    'is not refused for jobs full of %j',
    (unit) => {
      const long = unit.repeat(8192);
      const history_url = `https://a.example/?`.padEnd(512, '&');
      const hostile = range(60).map((id) =>
        failed(id, {
          job: { name: long, history_url: id % 2 ? history_url : long.slice(0, 120) },
          run: { error: id + long },
        }),
      );
      const { text, links } = show(hostile[0]!, failed(99));
      expect(text).toContain(nameOf(99));
      expect(links).toContain(linkOf(99));
      expect(drain(type, hostile).flatMap(({ events }) => events)).toHaveLength(60);
    },
  );
});

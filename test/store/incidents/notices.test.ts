import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { openAdmin, TOKEN } from '../../admin/admin.js';
import { runProgram, scratchFolder } from '../../dev/programs.js';
import { DELIVERED, GONE, REFUSED, RETRY, slack, useDispatcher } from '../../dispatch/direct.js';
import { sampleEvent } from '../../support/events.js';
import { dumpRedis } from '../../support/redis.js';
import { useWorld } from '../../support/world.js';
import { noticesOf, report, scheduler } from './support.js';

describe('with the time given', () => {
  const openDispatcher = useDispatcher();

  test("each change of a channel's status is one notice, and only a success or its owner makes it active", async () => {
    const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
    const { channels } = direct.notifier;
    await direct.put(slack('a'));
    const attempt = (outcome: typeof RETRY) => async () => {
      direct.pass(310_000);
      await direct.accept('a');
      await direct.answer((await direct.run())[0], outcome);
    };
    const steps: [() => Promise<unknown>, string?][] = [
      ...Array(4).fill([attempt(RETRY)]),
      [attempt(RETRY), 'channel.failing'],
      [attempt(RETRY)],
      [attempt(DELIVERED), 'channel.recovered'],
      [attempt(REFUSED)],
      [attempt(GONE), 'channel.gone'],
      [attempt(GONE)],
      [attempt(REFUSED)],
      [attempt(RETRY), 'channel.failing'],
      [() => channels.disable('a').then(() => channels.enable('a'))],
      [attempt(GONE), 'channel.gone'],
      [() => direct.put(slack('a', 'b')), 'channel.recovered'],
    ];
    let after: string | null = null;
    for (const [index, [step, type]] of steps.entries()) {
      await step();
      const page = await direct.notifier.notices.list({ after });
      expect([index, page.items.map((notice) => notice.type)]).toEqual([index, type ? [type] : []]);
      after = page.next_cursor;
    }
  });

  test('a notice is dated rightly on any day', async () => {
    const direct = await openDispatcher();
    const year = 4 * Math.ceil((new Date(Date.now()).getUTCFullYear() + 2) / 4);
    const times = [
      [1, 28],
      [1, 29],
      [2, 1],
      [7, 31],
      [11, 31],
      [12, 1],
      [14, 1],
    ].map(([month, day]) => Date.UTC(year, month, day, 23, 59, 7, 5));
    for (const time of times) {
      direct.pass(time - Date.now());
      await direct.accept('unknown', 'job.failed');
      await direct.run();
    }
    const toSecond = (time: number | string) => new Date(time).toISOString().slice(0, 19);
    const found = await noticesOf(direct.notifier);
    expect(found.map(({ at }) => at.slice(0, 19))).toEqual(times.map(toSecond));
    expect(found.map(({ at }) => new Date(at).toISOString())).toEqual(found.map(({ at }) => at));
  });
});

describe('with a worker', () => {
  const createWorld = useWorld();

  test('a failed alert is in the feed, the stream and the PHP example, with no credential', async () => {
    const world = await createWorld();
    expect(await world.notifier.notices.list()).toEqual({ items: [], next_cursor: null });
    await world.startWorker();
    world.receiver.on('/TOPSECRET', ({ path }, response) => void response.writeHead(404).end(path));
    const channel = world.webhook('a"é', { url: world.receiver.url('/TOPSECRET'), secret: 'TOPSECRET' });
    await scheduler(world, 'stream', [{ channel, on: ['job.failed', 'job.run.failed'] }])('F');

    const [{ id: delivery_id }] = (await world.notifier.deliveries.list({ event: 'evt_7_1_failed' })).items;
    const about = {
      id: expect.any(String),
      at: expect.any(String),
      channel_id: 'a"é',
      reason: { code: 'http_status', message: 'The receiver answered HTTP 404.' },
    };
    const { items, next_cursor } = await world.notifier.notices.list();
    expect(items).toEqual([
      { ...about, type: 'channel.failing' },
      { ...about, type: 'delivery.failed', delivery_id, job_id: 7 },
    ]);
    expect(await world.notifier.notices.list({ after: next_cursor })).toEqual({
      items: [],
      next_cursor: items[1].id,
    });
    const entries = await world.redis.client.xrange('{cronengine}:notices', '-', '+');
    expect(entries.map(([id, [field, json]]) => [id, field, JSON.parse(json)])).toEqual(
      items.map((notice) => [notice.id, 'data', notice]),
    );
    expect(await dumpRedis(world.redis.client)).not.toContain('TOPSECRET');

    const [{ url }, folder] = [await openAdmin(world), scratchFolder()];
    world.onEnd(() => rmSync(folder, { recursive: true }));
    const poll = () =>
      runProgram(['php', 'examples/php/notices.php', url, join(folder, 'cursor')], {
        env: { NOTIFY_ADMIN_TOKEN: TOKEN },
      });
    expect((await poll()).stdout).toMatch(
      /^Channel a"é is not getting alerts\. .*404\.\nAn alert about job 7 .*\n$/,
    );
    expect([await poll(), readFileSync(join(folder, 'cursor'), 'utf8')]).toMatchObject([
      { code: 0, stdout: '' },
      next_cursor,
    ]);
  });

  test('what the inbox refuses is a notice, once however often the job is read', async () => {
    const world = await createWorld();
    const rules = [
      { channel: 'unknown', on: ['job.run.succeeded'] },
      { channel: world.webhook('typo', { secert: 'TOPSECRET' }) },
    ];
    await world.inbox.add('first, so that the others are also read ahead', report(1, true, []));
    await world.inbox.add('array', [{ job: { id: '8' }, run: {} }, report(2, true, rules)]);
    await world.inbox.add('malformed', 'TOPSECRET');
    await world.inbox.add('every run, so soon after the last', report(4, true, rules));
    const again = await world.inbox.add('read twice', report(3, false, [{ channel: 'unknown' }], 9));
    await world.startWorker();
    await world.drained();
    await again.retry('completed', { resetAttemptsMade: true });
    await world.drained();

    const found = await noticesOf(world.notifier);
    expect(
      found
        .filter(({ type }) => type !== 'delivery.failed')
        .map(({ type, job_id, channel_id, reason }) => [type, job_id, channel_id, reason?.code]),
    ).toEqual(
      [
        [8, undefined, 'invalid_message'],
        [7, 'unknown', 'unknown_channel'],
        [7, 'typo', 'invalid_channel'],
        [undefined, undefined, 'invalid_message'],
        [9, 'unknown', 'unknown_channel'],
      ].map((about) => ['message.rejected', ...about]),
    );
    expect(JSON.stringify(found)).not.toContain('TOPSECRET');
    // The library's caller has its receipts.
    await world.notifier.enqueue([
      {},
      { event: sampleEvent({ type: 'job.run.failed' }), channels: ['unknown'] },
    ]);
    await world.drained();
    expect(await noticesOf(world.notifier)).toEqual(found);
  });

  test('the feed is bounded, and tells a reader who has fallen behind it', async () => {
    const world = await createWorld();
    const { notices } = world.notifier;
    await world.startWorker({ LOG_LEVEL: 'silent' });
    await world.inbox.add('first', 0);
    await world.drained();
    const { next_cursor: behind } = await notices.list();
    for (let count = 0; count < 11; count++) await world.inbox.add('numbers', Array(1000).fill(0));
    await world.drained(50_000);
    const length = await world.redis.client.xlen('{cronengine}:notices');
    expect([length >= 10_000, length <= 10_100]).toEqual([true, true]);
    const page = await notices.list({ after: behind });
    expect([page.missed, (await notices.list({ after: page.next_cursor })).missed]).toEqual([
      true,
      undefined,
    ]);
    await expect(notices.list({ after: 'latest' })).rejects.toMatchObject({ code: 'invalid_request' });
  });
});

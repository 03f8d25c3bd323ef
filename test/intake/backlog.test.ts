import { describe, expect, test } from '@jest/globals';
import { readCall } from '../../src/intake/read-call.js';
import { diagnose } from '../../src/operations/doctor.js';
import { hold, settled } from '../dispatch/support.js';
import { heardBy, noticesOf, report, sendBy, WAYS } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

const everyRun = (channel: unknown, count: number, fields = {}) =>
  Array.from({ length: count }, () => ({
    event: sampleEvent({ type: 'job.run.succeeded', ...fields }),
    channels: [channel],
  }));

const inboxRead = (world: World) =>
  waitFor(
    'the inbox',
    async () =>
      (await world.inbox.getJobCountByTypes('waiting', 'active')) +
        (await world.redis.client.xlen('{cronengine}:messages')) ===
      0,
  );
const pendingOf = async (world: World, id: string) => (await world.notifier.channels.get(id)).pending;

test.each(['library', 'inbox'] as const)(
  'through the %s, every-run events for a channel that never answers cannot fill Redis',
  async (way) => {
    const world = await createWorld({ NOTIFY_TIMEOUT_MS: '100000' });
    const { client } = world.redis;
    const limit = 12 * 2 ** 20;
    await client.config('SET', 'maxmemory', limit);
    world.onEnd(() => client.config('SET', 'maxmemory', 0));
    for (const id of ['dead', 'well']) await world.notifier.channels.put(world.webhook(id));
    world.receiver.on('/dead', () => undefined);
    const { url } = await world.startWorker();
    // Half as much again as fits.
    for (let count = 0; count < 36; count++) {
      await sendBy(world, way, everyRun('dead', 10, { padding: 'x'.repeat(50_000) }));
      await inboxRead(world);
    }
    await settled(world, 1);
    const { pending: kept } = await world.notifier.overview();
    expect([kept > 40, kept < 180]).toEqual([true, true]);

    await sendBy(world, way, [
      ...everyRun('well', 5),
      report(1, false, [{ channel: 'well' }, { channel: 'dead' }]),
    ]);
    await waitFor("the bystander's events", async () => (await heardBy(world.notifier, 'well')).length === 6);
    expect((await world.notifier.deliveries.list({ event: 'evt_7_1_failed' })).items).toHaveLength(2);

    const metrics = await (await fetch(`${url}/metrics`)).text();
    expect(metrics).toContain('cronengine_notify_full_channels 1');
    expect(metrics).toContain(`refusals_total{reason="backlog_full"} ${way !== 'library' ? 360 - kept : 0}`);
    const rejected = (await noticesOf(world.notifier)).filter(({ type }) => type === 'message.rejected');
    expect(rejected).toMatchObject(
      way !== 'library' ? [{ channel_id: 'dead', reason: { code: 'backlog_full' } }] : [],
    );
  },
);

describe.each(WAYS)('through the %s', (way) => {
  test("with no maxmemory a channel's every-run events stop at the cap, and go on when it has drained", async () => {
    const world = await createWorld({ NOTIFY_CHANNEL_BACKLOG: '5', NOTIFY_TIMEOUT_MS: '50000' });
    await world.startWorker();
    const held = hold(world, '/slow');
    await sendBy(world, way, [
      ...everyRun(world.webhook('slow'), 8),
      ...[1, 2].map((run) => report(run, run === 2, [{ channel: 'slow' }])),
    ]);
    await inboxRead(world);
    await settled(world, 1, held);
    expect(await pendingOf(world, 'slow')).toBe(7);
    expect(await world.notifier.enqueue(everyRun('slow', 1))).toMatchObject([
      {
        status: 'rejected',
        channel_id: 'slow',
        delivery_id: null,
        reason: { code: 'backlog_full', message: expect.stringContaining('has 7 undelivered') },
      },
    ]);
    expect((await diagnose(world.environment)).findings).toContainEqual(
      expect.objectContaining({ check: 'full', ok: false, message: expect.stringContaining('slow') }),
    );

    world.receiver.on('/slow', () => 200);
    held.release();
    await world.drained();
    expect(await pendingOf(world, 'slow')).toBe(0);
    await sendBy(world, way, everyRun('slow', 1));
    await world.drained();
    expect(await heardBy(world.notifier, 'slow')).toHaveLength(8);
  });

  test('a message that would be copied to more than 5 MiB goes out without its largest field', async () => {
    // On a crowded machine, a hundred handshakes at once can outlast the usual timeout.
    const world = await createWorld({ NOTIFY_TIMEOUT_MS: '50000' });
    await world.startWorker();
    const channels = Array.from({ length: 100 }, (_, id) => world.webhook(id));
    const huge = { event: sampleEvent({ padding: 'x'.repeat(900_000) }), channels };
    const answer = await sendBy(world, way, huge);
    await sendBy(world, way, { event: { ...huge.event, id: 'few' }, channels: channels.slice(0, 5) });
    await world.drained();
    expect(JSON.stringify([answer, await noticesOf(world.notifier)])).toMatch(
      /padding: is too large.* 52 kB/,
    );
    const padded = world.receiver.requests.filter(({ body }) => body.length > 900_000);
    expect([world.receiver.requests.length, padded.length]).toEqual([105, 5]);
  });
});

test("an array's large messages are trimmed from where their copies pass 25 MiB, and its small ones are not", async () => {
  const world = await createWorld();
  const large = () => ({
    event: sampleEvent({ padding: 'x'.repeat(48_000) }),
    channels: [...Array(100).keys()],
  });
  const { messages } = readCall(
    [...Array.from({ length: 7 }, large), ...everyRun(1, 1)],
    world.context.policy,
    0,
  );
  expect(messages.map(({ plan }) => plan.omissions?.length)).toEqual([0, 0, 0, 0, 0, 1, 1, 0]);
});

test('the largest run report that a scheduler sends is within that limit', async () => {
  const world = await createWorld();
  const rules = Array.from({ length: 100 }, (_, id) => ({
    channel: world.webhook(id),
    on: ['job.failed', 'job.run.failed'],
  }));
  const { run, ...rest } = report(1, false, rules);
  const receipts = await world.notifier.enqueue({ ...rest, run: { ...run, error: '错'.repeat(50_000) } });
  expect(receipts.filter(({ status }) => status === 'queued')).toHaveLength(200);
});

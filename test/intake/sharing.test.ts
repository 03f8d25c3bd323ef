import { describe, expect, test } from '@jest/globals';
import { makeRoom } from '../../src/intake/headroom.js';
import { readCall } from '../../src/intake/read-call.js';
import { DELIVERED, useDispatcher, webhook, type DirectDispatcher } from '../dispatch/direct.js';
import { report, senderBy } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';

const MIB = 2 ** 20;
const LONG_ERROR = 'x'.repeat(8000);

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));

function runOf(
  tenant: string,
  jobId: number,
  runId: number,
  success: boolean,
  rule: object,
  error = LONG_ERROR,
) {
  const message = report(runId, success, [rule], jobId);
  return { ...message, tenant, run: { ...message.run, error } };
}

const everyRun = (tenant: string | undefined, channels: unknown[], fields = {}) => ({
  tenant,
  event: sampleEvent({ type: 'job.run.succeeded', ...fields }),
  channels,
});

const usedBytes = async (client: DirectDispatcher['client']) =>
  Number(/used_memory:(\d+)/.exec(await client.info('memory'))![1]);

describe('in a small Redis, a bystander is alerted and keeps its history', () => {
  const createWorld = useWorld();
  const LIMIT = 10 * MIB;

  /** Sends each round of the flood through the stream, between two alerts of the bystander. */
  async function beside(world: World, rounds: number, flood: (round: number) => unknown[]) {
    const { client } = world.redis;
    await client.config('SET', 'maxmemory', LIMIT);
    world.onEnd(() => client.config('SET', 'maxmemory', 0));
    const bystander = world.notifier.tenant('bystander');
    const alert = async (jobId: number) => {
      const [receipt] = await bystander.enqueue(
        report(jobId, false, [{ channel: world.webhook(jobId) }], jobId),
      );
      await world.finished(receipt);
    };
    await world.startWorker();
    await alert(1);
    for (let round = 0; round < rounds; round++) {
      await world.stream(flood(round));
      await waitFor('the stream to be read', async () => (await client.xlen('{cronengine}:messages')) === 0);
    }
    await alert(2);
    const { items } = await bystander.deliveries.list();
    expect(items.map(({ state }) => state)).toEqual(['delivered', 'delivered']);
    expect(await usedBytes(client)).toBeLessThan(0.8 * LIMIT);
    const [largest] = (await world.notifier.tenants.list({ sort: 'bytes' })).items;
    expect(largest.id).toMatch(/^hog/);
    return { hog: world.notifier.tenant(largest.id), bytes: largest.bytes };
  }

  // Forty rounds are half as much again as fits.
  const flapping = (round: number) =>
    times(20, (job) => runOf('hog', job, round, round % 2 === 1, { channel: 'hook' }));
  const codesOf = async (world: World) =>
    (await world.notifier.tenant('hog').notices.list({ limit: 500 })).items.map(({ reason }) => reason?.code);

  test('beside flapping jobs whose channel is dead, of which only the latest word is kept waiting', async () => {
    const world = await createWorld({ NOTIFY_TIMEOUT_MS: '50000' });
    await world.notifier.tenant('hog').channels.put(world.webhook('hook'));
    world.receiver.on('/hook', () => undefined);
    const { hog, bytes } = await beside(world, 40, flapping);
    const failed = await hog.deliveries.list({ state: 'failed' });
    expect(new Set(failed.items.map(({ reason }) => reason?.code))).toEqual(new Set(['superseded']));
    for (const job of [0, 19]) {
      const [latest] = (await hog.deliveries.list({ job, limit: 1 })).items;
      expect(latest).toMatchObject({ state: 'pending', event: { type: 'job.recovered', run: { id: 39 } } });
    }
    expect(await codesOf(world)).not.toContain('backlog_full');
    expect(bytes).toBeLessThan(LIMIT);
  });

  test.each(['is suspended', 'has all delivered'])(
    'beside flapping jobs of a tenant that %s',
    async (kind) => {
      const world = await createWorld();
      await world.notifier.tenant('hog').channels.put(world.webhook('hook'));
      if (kind === 'is suspended') await world.notifier.tenants.suspend('hog');
      const { hog } = await beside(world, 40, flapping);
      expect((await hog.jobs.get(0)).last_run?.id).toBe(39);
      expect(await codesOf(world)).not.toContain('backlog_full');
    },
  );

  test('beside the malformed reports of 20 tenants', async () => {
    const world = await createWorld();
    const { hog } = await beside(world, 40, (round) =>
      times(500, (index) => ({
        tenant: `hog${round % 20}`,
        job: { id: 500 * round + index },
        run: { id: 1, success: false, fired_at: '2026-07-25 08:09:10' },
        notify: [],
      })),
    );
    const { items, missed } = await hog.notices.list({ after: '1-0' });
    expect([items[0].type, missed]).toEqual(['message.rejected', true]);
  });

  test('beside a tenant that opens incidents without end, whose open ones still recover', async () => {
    const world = await createWorld();
    await world.notifier.tenant('hog').channels.put(world.webhook('hook'));
    const rule = { channel: 'hook' };
    const { hog, bytes } = await beside(world, 40, (round) =>
      times(20, (job) => runOf('hog', 20 * round + job, 1, false, rule)),
    );
    expect(await codesOf(world)).toContain('backlog_full');
    expect(bytes / (await usedBytes(world.redis.client))).toBeCloseTo(0.75, 0);
    await world.drained();
    const [recovery] = await hog.enqueue(runOf('hog', 0, 2, true, rule));
    expect(await world.finished(recovery)).toMatchObject({ state: 'delivered' });
  });

  test('beside a tenant that stores channels without end, until it deletes some', async () => {
    const world = await createWorld();
    const channel = (id: number) => world.webhook(id, { secret: 's'.repeat(200) });
    const { hog } = await beside(world, 16, (round) =>
      times(500, (index) => ({
        tenant: 'hog',
        action: 'put_channel',
        channel: channel(500 * round + index),
      })),
    );
    expect(await codesOf(world)).toContain('backlog_full');
    // It is right at its share, which moves with every buffer.
    await world.redis.client.config(
      'SET',
      'maxmemory',
      Math.round((await usedBytes(world.redis.client)) / 0.75),
    );
    await makeRoom(world.context.store, () => true);
    await expect(hog.channels.put(channel(9999))).rejects.toMatchObject({ code: 'backlog_full' });
    expect(await hog.enqueue(runOf('hog', 1, 1, false, { channel: 0 }))).toMatchObject([
      { status: 'rejected', delivery_id: null, reason: { code: 'backlog_full' } },
    ]);
    await hog.channels.put(world.webhook(0, { secret: 'mended' }));
    await hog.enqueue(times(1000, (id) => ({ action: 'delete_channel', channel: id })));
    await waitFor('room for it', () => hog.channels.put(channel(9999)).catch(() => false));
  });

  test('beside one entry with 100,000 copies of small events', async () => {
    const world = await createWorld({ NOTIFY_TIMEOUT_MS: '50000' });
    const channels = times(100, (id) => id);
    await world.notifier.enqueue(
      channels.map((id) => ({
        tenant: 'hog',
        action: 'put_channel',
        channel: world.webhook(`hook${id}`, { id }),
      })),
    );
    for (const id of channels) world.receiver.on(`/hook${id}`, () => undefined);
    await beside(world, 1, () => times(1000, () => everyRun('hog', channels)));
    expect(await codesOf(world)).toContain('backlog_full');
  });
});

async function deliverAll(dispatcher: DirectDispatcher) {
  for (let started = await dispatcher.run(); started.length > 0; started = await dispatcher.run())
    for (const id of started) await dispatcher.answer(id, DELIVERED);
  dispatcher.pass(2000);
  await dispatcher.run();
}

describe('when Redis is short', () => {
  const open = useDispatcher();
  const padded = (bytes: number, fields = {}) => ({ padding: 'x'.repeat(bytes), ...fields });

  /** Has room made in a Redis of which `share` is used, and then does `work` in it. */
  async function whenShort({ client, context }: DirectDispatcher, share: number, work: () => unknown) {
    await client.config('SET', 'maxmemory', Math.round((await usedBytes(client)) / share));
    return makeRoom(context.store, () => true)
      .then(work)
      .finally(() => client.config('SET', 'maxmemory', 0));
  }

  const failWhenShort = (dispatcher: DirectDispatcher, tenant: string) =>
    whenShort(dispatcher, 0.79, () =>
      dispatcher.notifier.enqueue(runOf(tenant, 1, 1, false, { channel: webhook('a') })),
    );

  test('unread messages cost no waiting alert, until they could not be read otherwise', async () => {
    const dispatcher = await open();
    const { notifier, client } = dispatcher;
    await notifier.enqueue(
      times(60, (run) => runOf('hog', 1, run, run % 2 === 1, { channel: webhook('a') })),
    );
    for (let entry = 0; entry < 60; entry++)
      await client.xadd('{cronengine}:messages', '*', 'data', 'x'.repeat(100_000));
    const countPending = async () => (await notifier.tenants.get('hog')).pending;
    expect(await whenShort(dispatcher, 0.77, countPending)).toBe(60);
    expect(await whenShort(dispatcher, 0.9, countPending)).toBe(1);
  });

  test('a maxmemory that is set far below what Redis holds costs nothing', async () => {
    const dispatcher = await open();
    const { notifier } = dispatcher;
    await notifier.enqueue(times(20, () => everyRun('hog', [webhook('a')], padded(8000))));
    await deliverAll(dispatcher);
    await notifier.enqueue(times(20, (run) => runOf('hog', 1, run, run % 2 === 1, { channel: 'a' })));
    const before = await notifier.deliveries.list();
    await whenShort(dispatcher, 10, () => undefined);
    expect(before.items).toHaveLength(40);
    expect(await notifier.deliveries.list()).toEqual(before);
  });

  test('the history of many small tenants costs nobody an alert', async () => {
    const dispatcher = await open();
    const { notifier } = dispatcher;
    await notifier.enqueue(times(400, (index) => everyRun(`small${index}`, ['none'], padded(12_000))));
    await deliverAll(dispatcher);
    const event = (tenant: string, type: string, job: number) =>
      everyRun(tenant, [webhook('a')], padded(20_000, { type, job: { id: job } }));
    await notifier.enqueue([
      ...times(10, (job) => event('larger', 'job.failed', job + 10)),
      ...['job.failed', 'job.recovered'].map((type) => event('flapping', type, 1)),
    ]);
    expect(await failWhenShort(dispatcher, 'larger')).toMatchObject([{ status: 'queued' }]);
    const { items } = await notifier.tenant('flapping').deliveries.list();
    expect(items.map(({ state }) => state)).toEqual(['pending', 'pending']);
  });

  test('large deliveries go, though the oldest is small', async () => {
    const dispatcher = await open();
    for (const bytes of [0, ...times(15, () => 400_000)])
      await dispatcher.notifier.enqueue(everyRun('hog', [webhook('a')], padded(bytes)));
    await deliverAll(dispatcher);
    expect(await failWhenShort(dispatcher, 'hog')).toMatchObject([{ status: 'queued' }]);
  });
});

describe('with no maxmemory', () => {
  const open = useDispatcher();

  test.each([
    ['every-run events', 'hog', 'job.run.succeeded'],
    ['alerts', 'hog', 'job.failed'],
    ['every-run events', undefined, 'job.run.succeeded'],
  ] as const)("the %s of %s push no other's alerts out of the history", async (_name, tenant, type) => {
    const dispatcher = await open({ NOTIFY_KEEP_DELIVERED_COUNT: '10' });
    const bystander = tenant && 'bystander';
    const alerts = [await dispatcher.accept(webhook('a'), 'job.failed', 1, bystander)];
    alerts.unshift(await dispatcher.accept(webhook('a'), 'job.recovered', 1, bystander));
    await deliverAll(dispatcher);
    const flood = [];
    for (let job = 10; job < 30; job++) {
      flood.unshift(await dispatcher.accept(webhook('b'), type, job, tenant));
      await deliverAll(dispatcher);
    }
    const { items } = await dispatcher.notifier.deliveries.list();
    expect(items.map(({ id }) => id)).toEqual([...flood.slice(0, 8), ...alerts]);
  });

  test("past 25 MiB of small copies in a call, a tenant's messages send only alerts, and to ten channels", async () => {
    const { context } = await open();
    const channels = times(100, (id) => id);
    const rules = channels.map((channel) => ({ channel }));
    const { messages } = readCall(
      [
        ...times(300, (job) => ({ tenant: 'hog', ...report(1, true, rules, job) })),
        ...times(200, () => everyRun('hog', channels, { padding: 'x'.repeat(3000) })),
        { tenant: 'hog', ...report(2, false, rules) },
        everyRun('bystander', channels),
      ],
      context.policy,
      0,
    );
    const copies = messages.slice(300, 500).reduce((count, { plan }) => count + plan.targets.length, 0);
    expect([copies * 3400 < 25 * MIB, copies * 5000 > 25 * MIB]).toEqual([true, true]);
    expect(
      messages.slice(499).map(({ plan }) => [(plan.rules ?? plan.targets).length, plan.isCutShort]),
    ).toEqual([
      [0, true],
      [10, true],
      [100, undefined],
    ]);
  });

  test("a tenant's refusals stop being noted after 1,000 in an hour, and a reader that is behind is told what it missed", async () => {
    const dispatcher = await open();
    const { notifier } = dispatcher;
    const send = senderBy(dispatcher, 'stream');
    const refuse = (tenant: string, count: number) => send(times(count, () => ({ tenant, notify: [] })));
    await refuse('gone', 200);
    await dispatcher.put({ tenant: 'gone', ...webhook('a') });
    const { next_cursor: behind } = await notifier.notices.list({ limit: 1 });
    await refuse('hog', 1000);
    await refuse('hog', 1000);
    const { items, next_cursor: after } = await notifier.tenant('hog').notices.list({ limit: 500 });
    const second = await notifier.tenant('hog').notices.list({ after, limit: 500 });
    const last = await notifier.tenant('hog').notices.list({ after: second.next_cursor });
    expect([items.length, second.items.length, last.items.map(({ reason }) => reason?.code)]).toEqual([
      500,
      500,
      ['backlog_full'],
    ]);
    expect((await notifier.notices.list({ after: behind })).missed).toBeUndefined();

    for (let tenant = 0; tenant < 9; tenant++) await refuse(`other${tenant}`, 1000);
    await notifier.tenants.erase('gone');
    await dispatcher.put({ tenant: 'other0', ...webhook('a') });
    await notifier.tenants.erase('other0');
    expect((await notifier.notices.list({ after: behind })).missed).toBe(true);
    expect((await notifier.notices.list({ after })).missed).toBeUndefined();
  });
});

import { createHash } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { z } from 'zod';
import { Worker } from 'bullmq';
import { verifyWebhook } from '../../../src/index.js';
import { defineScript } from '../../../src/redis/script.js';
import { diagnose } from '../../../src/operations/doctor.js';
import { generateKey } from '../../../src/store/channels/keyring.js';
import { FORMAT } from '../../../src/store/migrations/format.js';
import { migrate, MIGRATIONS } from '../../../src/store/migrations/migrate.js';
import { hold, LONG_BACKOFF, send } from '../../dispatch/support.js';
import { dumpRedis } from '../../support/redis.js';
import { report, taken } from '../../support/reports.js';
import { leftovers } from '../../support/stored.js';
import { waitFor } from '../../support/wait.js';
import { useWorld, type World } from '../../support/world.js';
import { DUMP_KEY, restoreDump, SECRET } from './dump.js';

const createWorld = useWorld();
const PREFIX = '{cronengine}:';
const NEVER = new AbortController().signal;

async function openDump(format: number) {
  const world = await createWorld({ ...LONG_BACKOFF, NOTIFY_ENCRYPTION_KEYS: DUMP_KEY });
  return { world, ...(await restoreDump(world.redis.client, format)) };
}

const migrateAll = ({ context }: World, store = context.store) =>
  migrate(store, context.keyring, NEVER, () => undefined);
const readiness = async ({ url }: { url: string }) => (await fetch(`${url}/readyz`)).status;

/** The dump's clock is far ahead of Redis's, so times are shown as that much earlier. */
const withoutTimes = (items: object[]) =>
  JSON.parse(JSON.stringify(items), (name, value) =>
    ['accepted_at', 'status_since', 'last_success_at', 'waiting'].includes(name) ? undefined : value,
  );

test('the migrations lead to the current format', () => {
  expect(Object.keys(MIGRATIONS).map(Number)).toEqual(
    Array.from({ length: FORMAT - 1 }, (_, index) => index + 2),
  );
});

describe.each([1, 2])('format %d', (format) => {
  test('opens whole, and its work finishes', async () => {
    const { world, shown, port } = await openDump(format);
    const { notifier, receiver, redis } = world;
    expect(await migrateAll(world)).toBe('migrated');
    // A digest had told of some of these, which its worker did not live to record.
    const apartFromChat = (items: { channel_id?: string; id: string }[]) =>
      withoutTimes(items.filter(({ channel_id, id }) => (channel_id ?? id) !== 'chat'));
    for (const [part, items] of Object.entries<never[]>(shown))
      expect(apartFromChat((await notifier[part].list({ limit: 500 })).items)).toMatchObject(
        apartFromChat(
          items.map((item) => (part === 'incidents' && item.job_id >= 100 ? { job_id: item.job_id } : item)),
        ),
      );
    expect(await Promise.all([1, 2, 4].map((job) => notifier.incidents.get(job)))).toMatchObject([
      { job_name: 'Nightly invoice sync', channels: [{ channel_id: 'told', told: true }] },
      { failures: 1, channels: [] },
      { channels: [{ channel_id: 'refusing', told: false }] },
    ]);
    expect((await notifier.incidents.list()).items).toHaveLength(format === 1 ? 5 : 15);
    const plainHash = createHash('sha256')
      .update(`https://hooks.receiver.test:${port}/limited`)
      .digest('base64url');
    expect(await dumpRedis(redis.client)).not.toContain(plainHash.slice(0, 16));

    await world.startWorker({}, { ports: { 'hooks.receiver.test': receiver.port } });
    const waits = async () =>
      (await notifier.deliveries.list({ state: 'pending' })).items
        .map(({ waiting }) => waiting?.reason)
        .sort();
    const held = [...Array(format + 1).fill('backoff'), 'order', 'retry_after'];
    await waitFor('only what is held to be left', async () => String(await waits()) === String(held));
    const mended = (id: string) => ({
      ...world.webhook(id),
      url: receiver.url(`/${id}?mended`),
      secret: SECRET,
    });
    for (const id of ['down', 'limited']) await notifier.channels.put(mended(id));
    if (format === 2) await notifier.tenant('acme').channels.put({ ...mended('own'), id: 'down' });
    await world.drained();
    expect(await notifier.enqueue(report(1, 1, false, 'told'))).toMatchObject([{ status: 'duplicate' }]);
    for (const run of [2, 3]) {
      await notifier.enqueue(
        [1, 2, 4].map((job) => report(job, run, run === 3, job === 4 ? 'refusing' : 'told')),
      );
      await world.drained();
    }

    const ofFormat2 = (...ids: string[]) => (format === 2 ? ids : []);
    expect(taken(world, '/told').sort()).toEqual([
      ...ofFormat2('11_1_failed'),
      ...['1_3_recovered', '2_2_failed', '2_3_recovered', '8_1_failed', '9_1_run_succeeded'],
    ]);
    expect(
      ['/down?mended', '/refusing', '/inboxed', '/own?mended'].map((path) => taken(world, path)),
    ).toEqual([
      ['3_1_failed', '3_2_recovered'],
      ['4_2_failed', '4_3_recovered'],
      ['10_1_failed'],
      ofFormat2('2_1_failed'),
    ]);
    expect(['/slow', '/limited?mended', '/hooks/chat'].map((path) => receiver.to(path).length)).toEqual([
      3, 2, 0,
    ]);
    for (const request of receiver.requests) verifyWebhook({ ...request, secret: SECRET });
    const digested = (await notifier.deliveries.list({ channel: 'chat', state: 'delivered' })).items;
    expect([digested.length, new Set(digested.map(({ digest_id }) => digest_id)).size]).toEqual(
      format === 2 ? [8, 1] : [0, 0],
    );
    expect((await notifier.tenants.list()).items.map(({ pending }) => pending)).toEqual(
      format === 2 ? [0, 0] : [],
    );
    expect(await leftovers(redis.client)).toEqual([]);
  });

  test('has its history give way when Redis is short', async () => {
    const { world } = await openDump(format);
    const { context, notifier } = world;
    await migrateAll(world);
    const countFinished = async () =>
      (await notifier.deliveries.list({ limit: 500 })).items.filter(({ state }) => state !== 'pending')
        .length;
    expect(await countFinished()).toBeGreaterThan(2);
    // Under any limit that Redis could run with, so short a history is within what everyone keeps.
    const giveWay = defineScript('intake/give-way', z.boolean());
    const shortage = { maxBytes: 1, roomBytes: 0, isShort: true };
    for (let isFirst = true; await giveWay(context.store, { ...shortage, isFirst });) isFirst = false;
    expect(await countFinished()).toBe(0);
  });

  test('ends the same wherever its migration is killed, and when two migrate at once', async () => {
    const { world } = await openDump(format);
    const contents = async () =>
      (await dumpRedis(world.redis.client))
        .replace(/\b(\d{10}|\d{13})\b|(?<="endedAt":")\d+/g, 'a time')
        .split('\n')
        .sort();
    await Promise.all([migrateAll(world), migrateAll(world)]);
    const whole = await contents();
    let scripts = 1;
    for (let isKilled = true; isKilled; scripts++) {
      await restoreDump(world.redis.client, format);
      let left = scripts;
      // A store is asked for this before each script.
      const microseconds = () => {
        if (left-- === 0) throw new Error('Killed.');
        return undefined;
      };
      isKilled = await migrateAll(world, { ...world.context.store, microseconds }).then(
        () => false,
        () => true,
      );
      expect(await migrateAll(world)).toBe('migrated');
      expect(await contents()).toEqual(whole);
    }
    expect(scripts).toBeGreaterThan(Object.values(MIGRATIONS).flatMap(Object.keys).length + 2);
  });
});

describe.each([
  ['a user that may not SCAN', ['--user', 'default', 'on', 'nopass', '~*', '+@all', '-scan']],
  ['a server that has no SCAN', ['--rename-command', 'SCAN', 'HIDDEN']],
])('%s', (_name, redisArguments) => {
  const createLimitedWorld = useWorld(redisArguments);

  test('finds the incidents of format 1 that have deliveries, even when Redis is full', async () => {
    const world = await createLimitedWorld({ NOTIFY_ENCRYPTION_KEYS: DUMP_KEY });
    await restoreDump(world.redis.client, 1);
    await world.redis.client.config('SET', 'maxmemory', 1);
    expect(await migrateAll(world)).toBe('migrated');
    expect((await world.notifier.incidents.list()).items.map(({ job_id }) => job_id).sort()).toEqual([
      1, 4, 7, 8,
    ]);
  });
});

test('a channel that was disabled while it was gone stays gone, with no new notice', async () => {
  const { world } = await openDump(2);
  const { channels, notices } = world.notifier;
  const reason = { code: 'channel_gone', message: 'It is archived.' };
  const fields = {
    status: 'disabled',
    disabled: 1,
    wasInTrouble: 1,
    goneUntil: 1,
    reason: JSON.stringify(reason),
  };
  await world.redis.client.hset(`${PREFIX}channel:told`, fields);
  await migrateAll(world);
  const before = await notices.list();
  expect(await channels.enable('told')).toMatchObject({ status: 'gone', reason, last_failure: { reason } });
  expect(await notices.list()).toEqual(before);
});

test('a job that was down is found by any name, which keeps no secret of a URL in it', async () => {
  const { world } = await openDump(2);
  await world.redis.client.hset(
    `${PREFIX}incident:1`,
    'jobName',
    'Über https://me:secret@example.com/?key=secret',
  );
  await world.redis.client.hset(`${PREFIX}incident:2`, 'jobName', 'Öl');
  await migrateAll(world);
  const name = 'Über https://[hidden]@example.com/?[hidden]';
  expect((await world.notifier.jobs.list({ name: 'üb' })).items).toMatchObject([{ id: 1, name }]);
  expect((await world.notifier.incidents.get(1)).job_name).toBe(name);
});

test('a reader that was behind a full feed of notices is still told what it missed', async () => {
  const { world } = await openDump(2);
  const { notifier, redis } = world;
  const notice = JSON.stringify({ id: '1-1', type: 'message.rejected', at: '2026-07-25T08:09:10.000Z' });
  const fill = `for _ = 1, 10000 do redis.call('XADD', KEYS[1], 'MAXLEN', 10000, '*', 'data', ARGV[1]) end`;
  for (const feed of ['notices', 'tenant:notices:acme'])
    await redis.client.eval(fill, 1, PREFIX + feed, notice);
  await migrateAll(world);
  const readers = [notifier, notifier.tenant('acme'), notifier.tenant('idle')];
  const pages = await Promise.all(readers.map(({ notices }) => notices.list({ after: '1-0' })));
  expect(pages.map(({ missed }) => missed)).toEqual([true, true, undefined]);
});

test("a webhook that goes to a provider is given that provider's pace and limits", async () => {
  const { world } = await openDump(2);
  const [{ client }, key] = [world.redis, `${PREFIX}channel:told`];
  const plain = JSON.stringify({ type: 'webhook', settings: { url: 'https://ntfy.sh/jobs', secret: null } });
  await client.hset(key, 'sealed', world.context.keyring.seal('told', plain));
  await migrateAll(world);
  expect(await client.hmget(key, 'paceMs', 'provider')).toEqual(['1000', 'ntfy.sh']);
  expect(await world.notifier.channels.get('told')).toMatchObject({ type: 'webhook' });
});

test('a pause holds for each channel that shared it, though they are now told apart', async () => {
  const { world } = await openDump(2);
  const { client } = world.redis;
  // As for webhooks that differ only in their credentials.
  await client.hset(
    `${PREFIX}channel:told`,
    'paceKey',
    await client.hget(`${PREFIX}channel:limited`, 'paceKey'),
  );
  await migrateAll(world);
  await world.startWorker({}, { ports: { 'hooks.receiver.test': world.receiver.port } });
  const isPaused = async (channel: string) =>
    (await world.notifier.deliveries.list({ channel, state: 'pending' })).items.some(
      ({ waiting }) => waiting?.reason === 'retry_after',
    );
  await waitFor('both to wait', async () => (await isPaused('told')) && (await isPaused('limited')));
  expect([world.receiver.to('/told'), world.receiver.to('/limited')]).toEqual([[], []]);
});

test('a worker is ready while it waits for those of an earlier release and their attempts, and then shuts them out', async () => {
  const { world } = await openDump(2);
  const { client } = world.redis;
  const [active] = await client.lrange(`${PREFIX}deliveries:active`, 0, 0);
  const signsOfLife = [
    () => client.zadd(`${PREFIX}fleet:workers`, Date.now() + 3_600_000, 'earlier 256'),
    () => client.multi().set(`${PREFIX}deliveries:${active}:lock`, 1).del(`${PREFIX}fleet:workers`).exec(),
  ];
  await signsOfLife[0]();
  // No receiver of this test is on the dump's port.
  const settings = { NOTIFY_ALLOWED_NETWORKS: '', NOTIFY_BLOCKED: `receiver.test` };
  const [worker, wrong] = await Promise.all([
    world.spawnWorker(settings),
    world.spawnWorker({ ...settings, NOTIFY_ENCRYPTION_KEYS: generateKey() }),
  ]);
  const countWaits = () => worker.output.stdout.split('waiting for the running workers to stop').length;
  for (const showLife of signsOfLife) {
    await showLife();
    const before = countWaits();
    await waitFor('it to look twice', () => countWaits() > before + 1);
    expect([await readiness(worker), await readiness(wrong)]).toEqual([200, 503]);
  }
  const refusal = { code: 'unavailable', message: expect.stringContaining('not yet been migrated') };
  await Promise.all([
    expect(world.notifier.enqueue(report(20, 1, false, 'told'))).rejects.toMatchObject(refusal),
    expect(diagnose(world.environment)).resolves.toMatchObject({
      ok: false,
      findings: expect.arrayContaining([expect.objectContaining({ check: 'format' })]),
    }),
  ]);
  await world.stream(report(21, 1, false, 'told'));

  await client.del(`${PREFIX}deliveries:${active}:lock`);
  await waitFor('the stream to be read', () => world.notifier.incidents.get(21).catch(() => false));
  // The first commands of an earlier release's `enqueue`, of its stream reader and of its heartbeat.
  await expect(client.get(`${PREFIX}history:clock`)).rejects.toThrow('WRONGTYPE');
  await expect(client.get(`${PREFIX}fleet:stream-reader`)).rejects.toThrow('WRONGTYPE');
  await expect(client.zremrangebyscore(`${PREFIX}fleet:workers`, '-inf', 0)).rejects.toThrow('WRONGTYPE');
  await worker.kill();
  await world.notifier.enqueue(report(22, 1, false, 'told'));
  const earlier = new Worker('deliveries', null, {
    connection: { port: world.redis.port, host: '127.0.0.1' },
    prefix: '{cronengine}',
  });
  expect(await earlier.getNextJob('token', { block: false }).finally(() => earlier.close())).toBeUndefined();
});

test('nothing is written to a later format, and a worker stands down even in an attempt', async () => {
  const world = await createWorld();
  const worker = await world.startWorker();
  const held = hold(world, '/2');
  await send(world, world.webhook(2));
  await waitFor('an attempt', () => held.length);
  await world.redis.client.hset(`${PREFIX}fleet:state`, 'format', FORMAT + 1);
  held.release();
  await waitFor('it to stand down', () => world.logs.some((line) => line.includes('takes no work')));
  await world.stream(report(1, 1, false, world.webhook(1)));
  const before = await dumpRedis(world.redis.client);
  await expect(world.notifier.enqueue(report(1, 1, false, world.webhook(1)))).rejects.toThrow(
    'A later release',
  );
  expect([await readiness(worker), await dumpRedis(world.redis.client)]).toEqual([503, before]);
});

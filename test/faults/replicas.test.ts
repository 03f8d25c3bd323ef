import { once } from 'node:events';
import { expect, test } from '@jest/globals';
import { diagnose } from '../../src/operations/doctor.js';
import { createNotifier } from '../../src/operations/notifier.js';
import { watchReplicas } from '../../src/redis/replica-watch.js';
import { requireReplicas } from '../../src/redis/replicas.js';
import { openAdmin } from '../admin/admin.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis, startRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { addDocumentedUser } from './harness/acl.js';

const createWorld = useWorld(['--repl-diskless-sync-delay', '0']);
const REQUIRED = { NOTIFY_REDIS_REPLICAS: '1' };
const UNCONFIRMED = {
  code: 'unavailable',
  message: expect.stringContaining('NOTIFY_REDIS_REPLICAS is 1, and 0'),
};

const acknowledged = <Result>(call: () => Promise<Result>) =>
  waitFor('a call to be acknowledged', () => call().catch(() => false as const));

/** The documented user, with these further rules. */
async function userWith({ redis }: World, ...rules: string[]) {
  await addDocumentedUser(redis, 'hunter2');
  await redis.client.call('ACL', 'SETUSER', 'notify', ...rules);
  return { REDIS_URL: redis.url.replace('//', '//notify:hunter2@') };
}

async function addReplica(world: World) {
  const replica = await startRedis(['--replicaof', '127.0.0.1', String(world.redis.port)]);
  world.onEnd(replica.stop);
  const strict = world.connect(REQUIRED);
  await acknowledged(() => strict.notifier.channels.put(world.webhook(1)));
  return { replica, strict };
}

/** The primary has no append-only file. */
async function createReplicatedWorld() {
  const world = await createWorld();
  return { world, ...(await addReplica(world)), message: { event: sampleEvent(), channels: [1] } };
}

/** Confirms on default settings, so many milliseconds after the last time. */
function confirmerOn({ use, store }: World['context']) {
  let time = 0;
  const replicated = requireReplicas(store, undefined, () => time);
  return (laterMs = 0) => ((time += laterMs), use(() => replicated(async () => true)));
}

const callsTo = async ({ redis }: World, command: string) =>
  Number(
    new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(await redis.client.info('commandstats'))?.[1] ?? 0,
  );

/** Whether, once it has looked again, a call is confirmed by a replica. */
async function isWaiting(world: World, confirm: ReturnType<typeof confirmerOn>) {
  await confirm(10_000).catch(() => undefined);
  const before = await callsTo(world, 'wait');
  return (await confirm().catch(() => false)) && (await callsTo(world, 'wait')) > before;
}

test('by default every way in waits for a connected replica, and with 0 none does', async () => {
  const { world, replica, message } = await createReplicatedWorld();
  const admin = await openAdmin(world);
  await world.startWorker();
  replica.signal('SIGSTOP');
  await expect(world.notifier.enqueue(message)).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('did not confirm'),
  });
  expect((await admin.call('POST /v1/messages', message)).status).toBe(503);
  await world.connect({ NOTIFY_REDIS_REPLICAS: '0' }).notifier.enqueue(message);
  await world.stream(message);
  await waitFor('the stream to wait', () => /did not confirm.*inbox is waiting/.test(world.logs.join()));
  replica.signal('SIGCONT');
  await world.drained();
});

test('with no replica it asks once a second, and follows one that comes, hangs, wakes and goes', async () => {
  const world = await createWorld();
  const confirm = confirmerOn(world.context);
  await world.redis.client.config('RESETSTAT');
  for (let call = 0; call < 10; call++) await confirm(100);
  expect([await callsTo(world, 'info'), await callsTo(world, 'wait')]).toEqual([1, 0]);

  const { replica } = await addReplica(world);
  replica.signal('SIGSTOP');
  await expect(confirm(1000)).rejects.toThrow('did not confirm');
  await expect(confirm(59_000)).rejects.toThrow('did not confirm');
  await confirm(1000);

  replica.signal('SIGCONT');
  await waitFor('every call to wait', () => isWaiting(world, confirm));
  await replica.client.replicaof('NO', 'ONE');
  await waitFor('it to have left', async () =>
    (await world.redis.client.info()).includes('connected_slaves:0'),
  );
  await confirm(3_600_000);
});

test('with Sentinel, a replica that has left is taken for promoted, for five seconds', async () => {
  let [time, replicas] = [0, 1];
  const count = async () => replicas;
  const check = watchReplicas({ hasSentinel: true, count, wait: count }, () => time);
  await check();
  replicas = 0;
  await expect(check()).rejects.toThrow('a failover may be under way');
  time += 5000;
  await check();
});

test('without INFO it finds a replica by waiting for one, now and then', async () => {
  const world = await createWorld();
  const { context } = world.connect(await userWith(world));
  await context.use(async () => userWith(world, '-info'));
  const confirm = confirmerOn(context);
  await world.redis.client.config('RESETSTAT');
  for (let call = 0; call < 10; call++) await confirm(1000);
  expect(await callsTo(world, 'wait')).toBe(1);

  const { replica } = await addReplica(world);
  await waitFor('every call to wait', () => isWaiting(world, confirm));
  await replica.kill();
  await expect(confirm()).rejects.toThrow('a failover may be under way');
  await confirm(5000);
});

test('a full Redis with a replica still confirms what frees it', async () => {
  const { world } = await createReplicatedWorld();
  world.onEnd(() => world.redis.client.config('SET', 'maxmemory', 0));
  await world.redis.client.config('SET', 'maxmemory', 1);
  await acknowledged(confirmerOn(world.context));
});

test('no write is acknowledged until a replica has it, a repeat by another producer included', async () => {
  const { world, replica, strict, message } = await createReplicatedWorld();
  const { REDIS_URL: redisUrl, NOTIFY_ENCRYPTION_KEYS: encryptionKeys } = world.environment;
  const other = await createNotifier({ redisUrl, encryptionKeys, redisReplicas: 1 });
  world.onEnd(other.close);
  const admin = await openAdmin(world, REQUIRED);
  await strict.notifier.channels.put(world.webhook(2)).catch(() => undefined);

  replica.signal('SIGSTOP');
  await expect(strict.notifier.enqueue(message)).rejects.toMatchObject(UNCONFIRMED);
  const { channels } = strict.notifier;
  const writes = [
    other.enqueue(message),
    channels.put(world.webhook(3)),
    channels.disable(2),
    channels.delete(3),
    strict.notifier.incidents.close(7),
  ];
  const [posted] = await Promise.all([
    admin.call('POST /v1/messages', message),
    ...writes.map((write) => expect(write).rejects.toMatchObject(UNCONFIRMED)),
  ]);
  expect(posted.status).toBe(503);
  expect((await strict.notifier.deliveries.list()).items).toHaveLength(1);

  replica.signal('SIGCONT');
  const [receipt] = await acknowledged(() => other.enqueue(message));
  expect(receipt.status).toBe('duplicate');
  expect(await dumpRedis(replica.client)).toContain(receipt.delivery_id);
});

test('a reconnect between a write and its confirmation voids it', async () => {
  const { context } = (await createReplicatedWorld()).strict;
  const { redis } = context.store;
  const reconnect = () => (redis.disconnect(true), once(redis, 'ready'));
  await expect(context.replicated(reconnect)).rejects.toThrow('The connection to Redis changed');
});

test('calls made together share one WAIT', async () => {
  const { world, strict } = await createReplicatedWorld();
  await world.redis.client.config('RESETSTAT');
  await Promise.allSettled(Array.from({ length: 50 }, () => strict.context.replicated(async () => true)));
  expect(await world.redis.client.info('commandstats')).toContain('cmdstat_wait:calls=1,');
});

test('an inbox job is kept, and a replay unacknowledged, until a replica has the result', async () => {
  const { world, replica, strict, message } = await createReplicatedWorld();
  await world.startWorker(REQUIRED);
  replica.signal('SIGSTOP');
  const job = await world.inbox.add('message', message);
  await waitFor('the inbox to wait', () => /NOTIFY_REDIS_REPLICAS.*inbox is waiting/.test(world.logs.join()));
  expect(await job.isCompleted()).toBe(false);
  const [{ id }] = (await world.notifier.deliveries.list()).items;
  await world.finished({ delivery_id: id });
  await expect(strict.notifier.deliveries.replay(id)).rejects.toMatchObject(UNCONFIRMED);
  replica.signal('SIGCONT');
  await waitFor('the job to be finished', () => job.isCompleted());
});

test('doctor and a starting worker take a replica for durability, and doctor tries the required ones', async () => {
  const { world, replica } = await createReplicatedWorld();
  const findingOf = async (check: string, more = {}) =>
    (await diagnose({ ...world.environment, ...more })).findings.find((finding) => finding.check === check);
  const levelsLogged = () =>
    world.logs.filter((line) => line.includes('append-only')).map((line) => JSON.parse(line).level);

  expect(await findingOf('persistence')).toMatchObject({
    ok: true,
    message: expect.stringContaining('Replicas: 1'),
  });
  await world.startWorker();
  await waitFor('the first remark', () => levelsLogged().length === 1);

  const asUser = await userWith(world, '-wait');
  await world.connect(asUser).notifier.channels.put(world.webhook(2));
  expect([
    await findingOf('replicas', asUser),
    await findingOf('replicas', { ...asUser, ...REQUIRED }),
  ]).toMatchObject([
    { ok: false, message: expect.stringMatching(/denies WAIT.*a failover can lose/) },
    { ok: false, message: expect.stringContaining('NOPERM') },
  ]);
  await userWith(world);
  for (const more of [asUser, { ...asUser, ...REQUIRED }])
    await waitFor('doctor to be content', async () => (await findingOf('replicas', more))?.ok);

  await replica.kill();
  await waitFor('doctor to object', async () => (await findingOf('persistence'))?.ok === false);
  await world.startWorker();
  await waitFor('the second remark', () => levelsLogged().length === 2);
  expect(levelsLogged()).toEqual([30, 40]);
});

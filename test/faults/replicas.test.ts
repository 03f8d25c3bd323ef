import { once } from 'node:events';
import { expect, test } from '@jest/globals';
import { diagnose } from '../../src/operations/doctor.js';
import { createNotifier } from '../../src/operations/notifier.js';
import { openAdmin } from '../admin/admin.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis, startRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { addDocumentedUser } from './harness/acl.js';

const createWorld = useWorld(['--repl-diskless-sync-delay', '0']);
const REQUIRED = { NOTIFY_REDIS_REPLICAS: '1' };
const UNCONFIRMED = {
  code: 'unavailable',
  message: expect.stringContaining('NOTIFY_REDIS_REPLICAS is 1, and 0'),
};

const acknowledged = <Result>(call: () => Promise<Result>) =>
  waitFor('a call to be acknowledged', () => call().catch(() => false as const));

/** The primary has no append-only file. */
async function createReplicatedWorld() {
  const world = await createWorld();
  const replica = await startRedis(['--replicaof', '127.0.0.1', String(world.redis.port)]);
  world.onEnd(replica.stop);
  const strict = world.connect(REQUIRED);
  await acknowledged(() => strict.notifier.channels.put(world.webhook(1)));
  return { world, replica, strict, message: { event: sampleEvent(), channels: [1] } };
}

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

  const asUser = { ...REQUIRED, REDIS_URL: world.redis.url.replace('//', '//notify:hunter2@') };
  await addDocumentedUser(world.redis, 'hunter2');
  expect(await findingOf('replicas', asUser)).toMatchObject({
    ok: false,
    message: expect.stringContaining('NOPERM'),
  });
  await addDocumentedUser(world.redis, 'hunter2', { hasReplicas: true });
  await waitFor('doctor to be content', async () => (await findingOf('replicas', asUser))?.ok);

  await replica.kill();
  await waitFor('doctor to object', async () => (await findingOf('persistence'))?.ok === false);
  await world.startWorker();
  await waitFor('the second remark', () => levelsLogged().length === 2);
  expect(levelsLogged()).toEqual([30, 40]);
});

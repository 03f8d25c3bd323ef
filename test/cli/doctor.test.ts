import { expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { diagnose } from '../../src/operations/doctor.js';
import { readRedisInfo } from '../../src/redis/info.js';
import type { Environment } from '../../src/base/settings.js';
import { freePort } from '../support/ports.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld(['--appendonly', 'yes']);

async function problemsIn(environment: Environment) {
  const { findings } = await diagnose(environment);
  return Object.fromEntries(
    findings.filter(({ ok }) => !ok).map(({ check, message, fix }) => [check, `${message} ${fix}`]),
  );
}

test('exits 1 with the fix while no worker runs, and 0 once all is well', async () => {
  const world = await createWorld();
  expect(await world.run(['doctor'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/PROBLEM +workers +No worker.*\n +Fix: Start[^]*\n1 problem found/),
  });
  await world.startWorker();
  const { code, stdout } = await world.run(['doctor', '--json']);
  expect([code, JSON.parse(stdout).ok]).toEqual([0, true]);
});

test('names a misspelt variable, a wrong key, a refused message and a paused queue', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  await world.startWorker();
  await world.inbox.add('message', { event: {}, channels: [1] });
  await world.drained();
  await world.inbox.pause();
  expect(
    await problemsIn({ ...world.environment, NOTIFY_ENCRYPTION_KEYS: generateKey(), NOTIFY_BLOKED: 'a' }),
  ).toEqual({
    settings: expect.stringContaining('NOTIFY_BLOKED'),
    keys: expect.stringContaining(`key ${world.context.keyring.ids[0]} seals 1`),
    refused: expect.stringContaining('event.id'),
    backlog: expect.stringContaining('paused'),
  });
});

test('a backlog is a problem once it is old', async () => {
  const world = await createWorld();
  const job = await world.inbox.add('message', {});
  expect(await problemsIn(world.environment)).not.toHaveProperty('backlog');
  await job.remove();
  await world.inbox.add('message', {}, { timestamp: Date.now() - 600_000 });
  expect((await problemsIn(world.environment)).backlog).toMatch(/inbox: 1\. .* waited 6\d\d s/);
});

test('names a Redis that is away', async () => {
  const world = await createWorld({ REDIS_URL: `redis://127.0.0.1:${await freePort()}` });
  expect(await problemsIn(world.environment)).toEqual({
    redis: expect.stringMatching(/cannot be reached.*REDIS_URL/),
  });
});

test('names eviction, no persistence and memory near the limit', async () => {
  const world = await createWorld();
  const configure = (name: string, value: string | number) => world.redis.client.config('SET', name, value);
  world.onEnd(() =>
    Promise.all([
      configure('maxmemory', 0),
      configure('maxmemory-policy', 'noeviction'),
      configure('appendonly', 'yes'),
    ]),
  );
  await Promise.all([configure('appendonly', 'no'), configure('maxmemory-policy', 'volatile-lru')]);
  // Ballast that passes through no buffer, so that buffers coming and going do not move the share.
  await world.redis.client.setrange('ballast', 40_000_000, 'x');
  const { usedBytes } = await world.context.use(() => readRedisInfo(world.context.store));
  await configure('maxmemory', Math.round(usedBytes / 0.78));
  expect(await problemsIn(world.environment)).toMatchObject({
    eviction: expect.stringContaining('noeviction'),
    persistence: expect.stringContaining('appendonly'),
    memory: expect.stringContaining('Raise maxmemory'),
  });
});

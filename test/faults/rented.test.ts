import { expect, jest, test } from '@jest/globals';
import { diagnose } from '../../src/operations/doctor.js';
import { reviewRedis } from '../../src/redis/review.js';
import { openAdmin } from '../admin/admin.js';
import { sampleEvent } from '../support/events.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { addDocumentedUser } from './harness/acl.js';

const createWorld = useWorld();

/** A world whose `environment` signs in as the documented user, less these commands. */
async function denying(...commands: string[]) {
  const world = await createWorld();
  const setUser = (...rules: string[]) => world.redis.client.call('ACL', 'SETUSER', 'notify', ...rules);
  await addDocumentedUser(world.redis, 'hunter2');
  await setUser(...commands.map((command) => `-${command}`));
  const environment = { REDIS_URL: world.redis.url.replace('//', '//notify:hunter2@') };
  return { world, environment, setUser };
}

test('without INFO, CONFIG and CLIENT the fleet works, and doctor says what it could not check', async () => {
  const { world, environment } = await denying('info', 'config', 'client');
  // ioredis remarks on each connection that it may not use INFO.
  const warnings = jest.spyOn(console, 'warn').mockReturnValue();
  world.onEnd(() => warnings.mockRestore());
  const [worker, admin] = [await world.startWorker(environment), await openAdmin(world, environment)];
  const { context, notifier } = world.connect(environment);
  const message = () => ({ event: sampleEvent(), channels: [world.webhook(1)] });
  await notifier.enqueue(message());
  await context.queues.inbox.add('message', message());
  expect((await admin.call('POST /v1/messages', message())).status).toBe(202);
  await world.drained();
  expect((await notifier.deliveries.list({ state: 'delivered' })).items).toHaveLength(3);

  for (const { url } of [worker, admin]) {
    expect((await fetch(`${url}/readyz`)).status).toBe(200);
    const metrics = await (await fetch(`${url}/metrics`)).text();
    expect(metrics).toMatch(/^cronengine_notify_redis_up 1$[^]*^cronengine_notify_workers 1$/m);
    expect(metrics).not.toContain('redis_memory');
  }
  const board = await admin.call('GET /board/api/queues?activeQueue=deliveries&status=latest');
  expect(board.body.queues[0].jobs).toHaveLength(3);

  const { ok, findings } = await diagnose({ ...world.environment, ...environment });
  expect(ok).toBe(true);
  expect(findings.find(({ check }) => check === 'unchecked')?.message).toMatch(
    /could not be checked: the version.*eviction policy.*persistence.*memory/,
  );
  expect(world.logs.join()).toContain('could not be checked');
  expect(world.logs.filter((line) => JSON.parse(line).level >= 40)).toEqual([]);
});

test('a Redis that refuses our scripts, or what they call, is unready', async () => {
  const { world, environment, setUser } = await denying();
  const admin = await openAdmin(world, environment);
  const readiness = async () => (await admin.call('GET /readyz')).status;
  await waitFor('admin to be ready', async () => (await readiness()) === 200);
  for (const commands of [['eval', 'evalsha'], ['time'], ['del']]) {
    await setUser(...commands.map((command) => `-${command}`));
    expect(await readiness()).toBe(503);
    await setUser(...commands.map((command) => `+${command}`));
    expect(await readiness()).toBe(200);
  }
});

test('a field that INFO leaves out is unchecked, not wrong', () => {
  const told = { version: '7.4.0', usedBytes: 1, isAppendOnly: true, replicas: 0 };
  expect(reviewRedis({ ...told, maxBytes: undefined, evictionPolicy: undefined })).toEqual([
    {
      check: 'unchecked',
      message: expect.stringMatching(/checked: the eviction policy.*, memory/),
      fix: false,
    },
  ]);
});

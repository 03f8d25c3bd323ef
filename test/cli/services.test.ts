import { execFileSync } from 'node:child_process';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { freePort } from '../support/ports.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();
const NOTIFY_ADMIN_TOKEN = 'a-token-for-these-tests';

const logsIn = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test.each([
  ['worker', 'SIGTERM'],
  ['admin', 'SIGINT'],
] as const)('%s logs only JSON, names a taken port, and exits 0 on %s', async (name, signal) => {
  const world = await createWorld({ NOTIFY_ADMIN_TOKEN, NOTIFY_CONCURENCY: '4' });
  await world.inbox.waitUntilReady();
  // BullMQ warns of this policy in plain text.
  await world.redis.client.config('SET', 'maxmemory-policy', 'allkeys-lru');
  world.onEnd(() => world.redis.client.config('SET', 'maxmemory-policy', 'noeviction'));
  const service = startProcess([name], world.environment);
  world.onEnd(service.kill);
  const url = await service.listening();
  await waitFor('readiness', async () => (await fetch(`${url}/readyz`)).ok);

  const variable = `NOTIFY_${name.toUpperCase()}_PORT`;
  const second = await world.run([name], '', { [variable]: new URL(url).port });
  expect(second.code).toBe(1);
  expect(logsIn(second.stderr)).toMatchObject([{ msg: expect.stringContaining(`in use. Set ${variable}`) }]);

  service.child.kill(signal);
  expect([await service.exited, service.output.stderr]).toEqual([0, '']);
  const logs = logsIn(service.output.stdout);
  expect(logs[0]).toMatchObject({ level: 40, variables: ['NOTIFY_CONCURENCY'] });
  expect(logs.at(-1).msg).toBe(`${name} stopped`);
});

test('a worker that is signalled while it starts, with Redis away, exits 0', async () => {
  const world = await createWorld({ REDIS_URL: `redis://127.0.0.1:${await freePort()}` });
  // The worker waits at its settings file, a named pipe, until the signal has been sent.
  const path = join(world.directory, 'settings.pipe');
  execFileSync('mkfifo', [path]);
  const worker = startProcess(['worker', '--settings', path], world.environment);
  world.onEnd(worker.kill);
  const pipe = await open(path, 'w');
  worker.child.kill('SIGTERM');
  await pipe.writeFile('NOTIFY_TIMEOUT_MS=1\n');
  await pipe.close();

  expect(await worker.exited).toBe(0);
  expect(logsIn(worker.output.stdout).at(-1).msg).toBe('worker stopped');
});

test('wrong settings are all named, with exit code 2', async () => {
  const world = await createWorld();
  const { code, stderr } = await world.run(['admin'], '', { NOTIFY_ADMIN_PORT: 'http' });
  expect(code).toBe(2);
  expect(logsIn(stderr)).toMatchObject([
    { code: 'invalid_settings', msg: expect.stringMatching(/NOTIFY_ADMIN_PORT[^]*NOTIFY_ADMIN_TOKEN/) },
  ]);
});

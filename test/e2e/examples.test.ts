import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from '@jest/globals';
import { startAdmin } from '../../src/admin/server.js';
import { verifyWebhook } from '../../src/index.js';
import { sampleEvent } from '../support/events.js';
import { projectRoot } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { forwardTo, runProgram, startProgram } from '../dev/programs.js';

const createWorld = useWorld();
const TOKEN = 'a-token-for-the-examples';

// The examples import the package by name. Here that leads to the tests' bundle, so that no build is needed.
const asModule = (code: string) => `data:text/javascript,${encodeURIComponent(code)}`;
const library = JSON.stringify(pathToFileURL(join(process.env.TEST_COMPILED_ROOT!, 'src/index.js')));
const hook = `export const resolve = (name, context, next) => next(name === 'cronengine-notify' ? ${library} : name, context);`;
const register = `import { register } from 'node:module'; register(${JSON.stringify(asModule(hook))});`;
const node = [process.execPath, '--import', asModule(register)];

async function prepareChannel(world: World) {
  await world.notifier.channels.put(world.webhook('shop', { secret: 's3cret' }));
  await world.startWorker();
  return async () => {
    await world.drained();
    return world.receiver.requests.map((request) => verifyWebhook({ ...request, secret: 's3cret' }));
  };
}

test('the Node producer opens and closes an incident, and names an unknown channel', async () => {
  const world = await createWorld();
  const received = await prepareChannel(world);
  const produce = (channel: string) =>
    runProgram([...node, 'examples/node/producer.js', channel], { env: world.environment });

  const result = await produce('shop');
  const events = await received();
  expect(events.map(({ type }) => type)).toEqual(['job.failed', 'job.recovered']);
  expect(result).toMatchObject({ code: 0, stdout: events.map(({ id }) => `queued: ${id}\n`).join('') });
  expect(await produce('nobody')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^rejected: .*nobody/),
  });
});

describe('the PHP producers', () => {
  test('over HTTP: delivers text that was not UTF-8, can be repeated, and shows a refusal', async () => {
    const world = await createWorld({ NOTIFY_ADMIN_TOKEN: TOKEN });
    const received = await prepareChannel(world);
    const admin = await startAdmin(world.settingsWith(), world.logger);
    world.onEnd(() => admin.stop());
    const produce = (channel: string, token = TOKEN) =>
      runProgram(['php', 'examples/php/producer-http.php', admin.url, channel], {
        env: { NOTIFY_ADMIN_TOKEN: token },
      });

    expect(await produce('shop')).toMatchObject({ code: 0, stderr: '' });
    expect(await produce('shop')).toMatchObject({ code: 0, stderr: '' });
    const incident = [
      {
        type: 'job.failed',
        job: { name: 'Sauvegarde générale' },
        run: { success: false, duration_ms: 812, error: 'Serveur occup\ufffd' },
      },
      { type: 'job.recovered', incident: { failures: 1 }, run: { success: true, error: null } },
    ];
    expect(await received()).toMatchObject([...incident, ...incident]);

    expect(await produce('nobody')).toMatchObject({ code: 1, stdout: expect.stringMatching(/^rejected: /) });
    expect(await produce('shop', 'wrong')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/401.*token/i),
    });
  });

  test("with BullMQ's client, which is not installed here: is valid PHP", () => {
    expect(spawnSync('php', ['-l', join(projectRoot, 'examples/php/producer-bullmq.php')]).status).toBe(0);
  });

  test.each([
    [
      'rediss://cron%40shop:p%40ss%23w%2F+%25@[::1]:6380/2',
      { scheme: 'tls', host: '::1', port: 6380, database: 2, username: 'cron@shop', password: 'p@ss#w/+%' },
    ],
    [
      'redis://:0@cache',
      { scheme: 'tcp', host: 'cache', port: 6379, database: 0, username: null, password: '0' },
    ],
    ['redis://cache/', { username: null, password: null, database: 0 }],
  ])("with BullMQ's client: gives Predis the decoded parts of %s", async (url, parameters) => {
    const code = "require 'examples/php/redis-parameters.php'; echo json_encode(redisParameters($argv[1]));";
    expect(JSON.parse((await runProgram(['php', '-r', code, url])).stdout)).toMatchObject(parameters);
  });
});

test('the Node receiver takes either secret, handles an event once, and refuses another secret', async () => {
  const world = await createWorld();
  const receiver = startProgram([...node, 'examples/node/receiver.js'], {
    env: { PORT: '0', WEBHOOK_SECRET: 'nëw', WEBHOOK_PREVIOUS_SECRET: 'old' },
  });
  world.onEnd(receiver.kill);
  const [url] = await receiver.prints(/http:\S+(?=\n)/);
  await world.startWorker();

  const statuses = [];
  for (const [id, secret] of [
    ['evt_a', 'nëw'],
    ['evt_a', 'old'],
    ['evt_b', 'other'],
    ['evt_c', 'old'],
  ]) {
    world.receiver.on(`/${statuses.length}`, forwardTo(url));
    const channels = [world.webhook(statuses.length, { secret })];
    const [receipt] = await world.notifier.enqueue({ event: sampleEvent({ id }), channels });
    statuses.push((await world.finished(receipt)).attempts[0].status);
  }
  expect(statuses).toEqual([204, 204, 401, 204]);
  await waitFor('the last event', () => receiver.output.stdout.includes('evt_c'));
  expect(receiver.output.stdout.match(/^evt_\w+/gm)).toEqual(['evt_a', 'evt_c']);
});

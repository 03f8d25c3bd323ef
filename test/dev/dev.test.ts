import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { toSettingsFile } from '../../src/cli/dev/state.js';
import { createNotifier } from '../../src/index.js';
import { sampleEvent } from '../support/events.js';
import { listen } from '../support/ports.js';
import { programArguments, projectRoot } from '../support/processes.js';
import { startRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { runProgram, scratchFolder, startProgram } from './programs.js';

const SLOW_MS = 120_000;
const READY = /Ctrl-C stops everything/;
const EXAMPLE =
  /evt_1842 arrived.*signature verified.*503[^]*attempt 1.*Retrying[^]*evt_1842 arrived.*signature verified[^]*attempt 2: delivered/;
const FREE_PORTS = { NOTIFY_ADMIN_PORT: '0', NOTIFY_WORKER_PORT: '0' };

let folder: string;
const cleanUps: (() => unknown)[] = [];
const data = (name: string) => join(folder, '.data', name);
const redisPid = () =>
  existsSync(data('redis/redis.pid')) && Number(readFileSync(data('redis/redis.pid'), 'utf8'));
const readSettings = () => parseEnv(readFileSync(data('dev.env'), 'utf8')) as Record<string, string>;

function startDev(env: Record<string, string> = FREE_PORTS) {
  const commandLine = [process.execPath, ...programArguments(), 'dev'];
  const dev = startProgram(commandLine, { cwd: folder, env, detached: true });
  cleanUps.push(dev.kill);
  return {
    ...dev,
    /** A terminal signals the whole process group. */
    pressControlC() {
      process.kill(-dev.child.pid!, 'SIGINT');
      return dev.exited;
    },
  };
}

beforeEach(() => {
  folder = scratchFolder();
  symlinkSync(join(projectRoot, 'node_modules'), join(folder, 'node_modules'));
});

afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  const pid = redisPid();
  if (pid) process.kill(pid, 'SIGKILL');
  rmSync(folder, { recursive: true, maxRetries: 5 });
});

test(
  'shows the example, prints commands that can be repeated, stops in order, and does it all again',
  async () => {
    // If this fails the port is taken already, which serves as well.
    const blocker = createServer();
    await listen(blocker, '127.0.0.1', 3000).catch(() => undefined);
    cleanUps.push(() => blocker.close());

    const dev = startDev({ NOTIFY_WORKER_PORT: '0' });
    await dev.prints(READY);
    expect(dev.output.stdout).toMatch(EXAMPLE);
    expect(JSON.parse(/^ +(\{.*)$/m.exec(dev.output.stdout)![1])).toEqual(sampleEvent({ id: 'evt_1842' }));
    for (const name of ['state.json', 'dev.env', 'headers.txt'])
      expect(statSync(data(name)).mode & 0o777).toBe(0o600);

    const [, address, token] = await dev.prints(/Open the console: (\S+)\n.*token, (\w+)/);
    expect(new URL(address).port).not.toBe('3000');
    expect(/http:\S+/.exec(dev.output.stdout)![0]).toBe(address);
    const headers = { authorization: `Basic ${btoa(`me:${token}`)}` };
    const overview = await (await fetch(address, { headers })).text();
    for (const shown of ['Receiver asked to wait', 'Channels in trouble', 'Latest failures'])
      expect(overview).toContain(shown);
    expect((await fetch(/Bull Board: (\S+)/.exec(dev.output.stdout)![1], { headers })).status).toBe(200);

    const commands = dev.output.stdout.match(/^ {2}sed .*/gm)!;
    expect(commands).toHaveLength(2);
    for (const command of [...commands, ...commands]) {
      expect(await runProgram(['sh', '-c', command], { cwd: folder })).toMatchObject({ code: 0 });
    }
    await dev.prints(/(to dev, attempt 1: delivered[^]*){4}/);

    const first = readSettings();
    expect(await dev.pressControlC()).toBe(0);
    expect(dev.output).toEqual({
      stdout: expect.stringMatching(/delivered\.\n\nStopping…\nStopped\.\n$/),
      stderr: '',
    });
    expect(dev.output.stdout).not.toContain('"level"');
    expect(redisPid()).toBe(false);

    const again = startDev();
    await again.prints(READY);
    expect(again.output.stdout).toMatch(EXAMPLE);
    expect(again.output.stdout).toMatch(
      /3 jobs failing, 3 failed and recovered\n[^]*a digest of 9 events to/,
    );
    const {
      REDIS_URL: redisUrl,
      NOTIFY_ENCRYPTION_KEYS: encryptionKeys,
      NOTIFY_ADMIN_TOKEN,
    } = readSettings();
    expect([encryptionKeys, NOTIFY_ADMIN_TOKEN]).toEqual([first.NOTIFY_ENCRYPTION_KEYS, token]);
    const notifier = await createNotifier({ redisUrl, encryptionKeys });
    cleanUps.push(() => notifier.close());
    expect((await notifier.deliveries.list({ state: 'delivered' })).items).toHaveLength(6 + 2 * 9 + 1);
    expect((await notifier.channels.list()).items).toHaveLength(2 + 3);
    expect((await notifier.incidents.list()).items).toMatchObject([{ tenant: 'dev-example', failures: 1 }]);
  },
  SLOW_MS,
);

test(
  'refuses a second start, and after a kill finds its Redis and delivers what was pending',
  async () => {
    const killed = startDev({ ...FREE_PORTS, NOTIFY_BACKOFF_BASE_MS: '600000' });
    await killed.prints(/attempt 1.*Retrying/);
    const pid = redisPid();
    const second = startDev();
    expect(await second.exited).toBe(1);
    expect(second.output.stderr).toContain('already running');
    await killed.kill();

    const { REDIS_URL: redisUrl, NOTIFY_ENCRYPTION_KEYS: encryptionKeys } = readSettings();
    const notifier = await createNotifier({ redisUrl, encryptionKeys });
    cleanUps.push(() => notifier.close());
    const event = sampleEvent({ id: 'evt_left', job: { name: 'Clear\u001b[2J' } });
    await notifier.enqueue({ event, channels: ['dev'] });

    const dev = startDev();
    await dev.prints(READY);
    expect(dev.output.stdout).toMatch(EXAMPLE);
    await dev.prints(/evt_left arrived \(job.failed, Clear \[2J\)/);
    expect(redisPid()).toBe(pid);
    expect(await dev.pressControlC()).toBe(0);
    await waitFor('Redis to end', () => !redisPid());
  },
  SLOW_MS,
);

test('uses the Redis, key and token that are set, and leaves that Redis running', async () => {
  const redis = await startRedis();
  cleanUps.push(redis.stop);
  const given = {
    REDIS_URL: redis.url,
    NOTIFY_ENCRYPTION_KEYS: generateKey(),
    NOTIFY_ADMIN_TOKEN: "it's-my-own-#token",
  };
  const dev = startDev({ ...FREE_PORTS, ...given });
  await dev.prints(READY);
  expect(dev.output.stdout).toMatch(EXAMPLE);
  expect(dev.output.stdout).not.toContain(given.NOTIFY_ADMIN_TOKEN);
  expect(readSettings()).toMatchObject(given);
  expect(await dev.pressControlC()).toBe(0);
  expect(existsSync(data('redis'))).toBe(false);
  expect(await redis.client.ping()).toBe('PONG');
});

test('without a Redis to run, it says how to install one', async () => {
  const dev = startDev({ ...FREE_PORTS, PATH: folder });
  expect(await dev.exited).toBe(2);
  expect(dev.output.stderr).toContain('sudo apt-get install redis-server');
});

test('a start that fails leaves no Redis behind', async () => {
  const blocker = createServer();
  cleanUps.push(() => blocker.close());
  const port = String(await listen(blocker));
  const dev = startDev({ ...FREE_PORTS, NOTIFY_ADMIN_PORT: port });
  expect(await dev.exited).not.toBe(0);
  expect(dev.output.stderr).toContain(port);
  expect([existsSync(data('redis')), redisPid()]).toEqual([true, false]);
});

test('the settings file holds only settings, and refuses a value that a shell could not read back', () => {
  const settings = {
    NOTIFY_ADMIN_TOKEN: `a'b#de`,
    REDIS_SENTINEL_PASSWORD: 'a\\nb "c"',
    NOTIFY_PREFIX: '{x}',
  };
  expect({ ...parseEnv(toSettingsFile({ ...settings, HOME: '/home' })) }).toEqual(settings);
  expect(() => toSettingsFile({ NOTIFY_ADMIN_TOKEN: `a'b"c` })).toThrow('NOTIFY_ADMIN_TOKEN holds both');
});

import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { z } from 'zod';
import { codeOf, NotifyError } from '../../base/errors.js';
import { freePort, LOOPBACK } from './ports.js';
import { DATA_FOLDER, writeState, type State } from './state.js';

const FOLDER = join(DATA_FOLDER, 'redis');
const LOG_FILE = 'redis.log';
const PID_FILE = 'redis.pid';
// A running dev holds a connection with this name, which ends with it however it dies.
const OWNER = 'cronengine-notify-dev';
const POLL_MS = 25;
const WAIT_MS = 30_000;

const NOT_INSTALLED = `dev needs redis-server or valkey-server on PATH. Install one, or set REDIS_URL:
  Debian, Ubuntu  sudo apt-get install redis-server
  Fedora          sudo dnf install redis
  Alpine          sudo apk add redis
  Arch            sudo pacman -S valkey
  macOS           brew install redis`;

interface LocalRedis {
  url: string;
  wasRunning: boolean;
  stop(): Promise<void>;
}

/** Connects if the server on that port is this folder's, and has loaded its data. */
async function connectToOwn(port: number): Promise<Redis | undefined> {
  const client = new Redis(port, LOOPBACK, {
    lazyConnect: true,
    retryStrategy: null,
    commandTimeout: 5000,
    disconnectTimeout: 0,
  }).on('error', () => undefined);
  const isOwn = await client
    .connect()
    .then(() => client.config('GET', 'dir'))
    .then(
      (reply) => [reply].flat().includes(realpathSync(FOLDER)),
      () => false,
    );
  if (isOwn) return client;
  client.disconnect();
  return undefined;
}

async function spawnServer(port: number): Promise<ChildProcess> {
  const options = {
    bind: LOOPBACK,
    port: String(port),
    appendonly: 'yes',
    save: '',
    'maxmemory-policy': 'noeviction',
    logfile: LOG_FILE,
    pidfile: PID_FILE,
  };
  const commandLine = Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]);
  for (const program of ['redis-server', 'valkey-server']) {
    // Detached, or Ctrl-C would end it while the worker still needs it.
    const server = spawn(program, commandLine, { cwd: FOLDER, detached: true, stdio: 'ignore' });
    try {
      await once(server, 'spawn');
      return server;
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
  throw new NotifyError('invalid_settings', NOT_INSTALLED);
}

async function launch(port: number): Promise<Redis> {
  const log = join(FOLDER, LOG_FILE);
  mkdirSync(FOLDER, { recursive: true });
  rmSync(log, { force: true });
  const server = await spawnServer(port);
  server.unref();
  const deadline = performance.now() + WAIT_MS;
  while (server.exitCode === null && server.signalCode === null && performance.now() < deadline) {
    await sleep(POLL_MS);
    const client = await connectToOwn(port);
    if (client) return client;
  }
  server.kill();
  const lastLine = existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n').at(-1) : undefined;
  throw new NotifyError('unavailable', `Redis did not start. ${log} ends: ${lastLine ?? '(nothing)'}`);
}

/** Starts this folder's Redis, or takes over the one that a killed `dev` left running. */
export async function startLocalRedis(state: State): Promise<LocalRedis> {
  const mayBeRunning = existsSync(join(FOLDER, PID_FILE));
  const found = mayBeRunning && state.redisPort ? await connectToOwn(state.redisPort) : undefined;
  if (
    found &&
    z
      .string()
      .parse(await found.client('LIST'))
      .includes(` name=${OWNER} `)
  ) {
    found.disconnect();
    throw new NotifyError('unavailable', 'dev is already running in this folder. Stop that one first.');
  }
  if (!found) {
    state.redisPort = await freePort(state.redisPort);
    writeState(state);
  }
  const port = state.redisPort ?? 0;
  const client = found ?? (await launch(port));
  await client.client('SETNAME', OWNER);

  return {
    url: `redis://${LOOPBACK}:${port}`,
    wasRunning: found !== undefined,
    async stop() {
      // Redis answers by closing the connection, once its data is on disk.
      await client.shutdown().catch(() => undefined);
      client.disconnect();
    },
  };
}

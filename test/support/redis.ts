import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort } from './ports.js';
import { waitFor } from './wait.js';

/** The files of a self-signed certificate for `localhost`. */
export interface TlsFiles {
  cert: string;
  key: string;
}

interface RedisOptions {
  /** Required of every client, and given by `client`. It is not in `url`. */
  password?: string;
  /** Makes the server a Sentinel, with these lines as its configuration. */
  sentinel?: string[];
  /** Makes it speak TLS alone, to other servers too. */
  tls?: TlsFiles;
}

const tlsArguments = ({ cert, key }: TlsFiles) => [
  ...['--tls-cert-file', cert, '--tls-key-file', key, '--tls-ca-cert-file', cert],
  ...['--tls-auth-clients', 'no', '--tls-replication', 'yes', '--tls-cluster', 'yes'],
];

/** A real Redis on a free loopback port. TEST_REDIS_SERVER names another build, such as Valkey's. */
export async function startRedis(
  extraArguments: string[] = [],
  { password, sentinel, tls }: RedisOptions = {},
) {
  const port = await freePort();
  const directory = mkdtempSync(join(tmpdir(), 'notify-redis-'));
  const configuration = join(directory, 'redis.conf');
  writeFileSync(configuration, (sentinel ?? ['save ""']).join('\n'));
  const commandLine = [
    ...[configuration, '--bind', '127.0.0.1', '--port', String(port), '--dir', directory],
    ...(password ? ['--requirepass', password] : []),
    ...(tls ? ['--port', '0', '--tls-port', String(port), ...tlsArguments(tls)] : []),
    ...(sentinel ? ['--sentinel'] : []),
    ...extraArguments,
  ];
  let server: ChildProcess;
  let ended: Promise<unknown>;

  async function start() {
    server = spawn(process.env.TEST_REDIS_SERVER ?? 'redis-server', commandLine, {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    // A child that is saving outlives a killed server and still writes files. It holds the output open until it ends.
    ended = new Promise((resolve) => server.once('close', resolve));
    let output = '';
    server.stdout?.on('data', (chunk) => (output += chunk));
    await once(server, 'spawn');
    await waitFor('Redis to start', () => {
      if (server.exitCode !== null) throw new Error(`Redis did not start:\n${output}`);
      return output.includes(sentinel ? '+monitor' : 'Ready to accept connections');
    });
  }

  async function kill() {
    server.kill('SIGKILL');
    await ended;
  }

  await start();
  const client = new Redis(port, '127.0.0.1', {
    password,
    lazyConnect: true,
    retryStrategy: () => 50,
    tls: tls && { ca: readFileSync(tls.cert), servername: 'localhost' },
  });
  client.on('error', () => undefined);

  return {
    port,
    url: tls ? `rediss://localhost:${port}` : `redis://127.0.0.1:${port}`,
    client,
    get pid() {
      return server.pid as number;
    },
    get isRunning() {
      return server.exitCode === null && server.signalCode === null;
    },
    signal: (signal: NodeJS.Signals) => server.kill(signal),
    /** Starts it again after `kill`, on the same port and data. */
    start,
    kill,
    /** Deletes the append-only files of a server that is not running. */
    wipe: () => rmSync(join(directory, 'appendonlydir'), { recursive: true }),
    async stop() {
      client.disconnect();
      await kill();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

export type TestRedis = Awaited<ReturnType<typeof startRedis>>;

/** Every key and value in Redis, as one text to search. */
export async function dumpRedis(client: Redis): Promise<string> {
  const readers: Record<string, (key: string) => Promise<unknown>> = {
    none: async () => null,
    string: (key) => client.get(key),
    hash: (key) => client.hgetall(key).then(Object.entries),
    list: (key) => client.lrange(key, 0, -1),
    set: (key) => client.smembers(key),
    zset: (key) => client.zrange(key, '0', '-1'),
    stream: (key) => client.xrange(key, '-', '+'),
  };
  // Even a read keeps the fleet's clock up to date.
  const keys = (await client.keys('*')).filter((key) => !key.endsWith(':fleet:state'));
  const values = await Promise.all(keys.map(async (key) => readers[await client.type(key)](key)));
  return [keys, values].flat(Infinity).join('\n');
}

import type { ChildProcess } from 'node:child_process';
import { Redis } from 'ioredis';
import { freePort } from '../../test/support/ports.js';
import type { Processes } from './processes.js';
import { watchSlowLog, type SlowLog } from './slow-log.js';

export interface RedisServer {
  child: ChildProcess;
  url: string;
  client: Redis;
  /** Waits out a rewrite of the append-only file, so that one run does not pay for the one before. */
  settled(): Promise<void>;
  /** What the data takes, without the buffers of clients and of the append-only file. */
  dataBytes(): Promise<number>;
  slowLog: SlowLog;
}

function numberIn(info: string, field: string): number {
  return Number(new RegExp(`^${field}:(\\d+)`, 'm').exec(info)?.[1]);
}

export async function startRedis(processes: Processes): Promise<RedisServer> {
  const port = await freePort();
  const child = processes.start('Redis', [
    ...['redis-server', '--bind', '127.0.0.1', '--port', String(port), '--dir', processes.directory],
    ...['--save', '', '--appendonly', 'yes', '--appendfsync', 'everysec'],
  ]);
  const url = `redis://127.0.0.1:${port}`;
  const client = new Redis(url, { lazyConnect: true, retryStrategy: () => null }).on(
    'error',
    () => undefined,
  );
  await processes.until('Redis to start', async () => {
    await client.connect().catch(() => undefined);
    return client.status === 'ready';
  });
  const slowLog = await watchSlowLog(client);

  return {
    slowLog,
    child,
    url,
    client,
    settled: () =>
      processes.until('Redis to rewrite its file', async () => {
        return numberIn(await client.info('persistence'), 'aof_rewrite_in_progress') === 0;
      }),
    async dataBytes() {
      // Its entries take memory too.
      await slowLog.take();
      const info = await client.info('memory');
      const buffers = numberIn(info, 'mem_clients_normal') + numberIn(info, 'mem_aof_buffer');
      return numberIn(info, 'used_memory') - buffers;
    },
  };
}

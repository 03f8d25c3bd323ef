import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIP, type AddressInfo } from 'node:net';
import { within } from '../base/deadline.js';
import type { Store } from '../redis/connection.js';
import { FormatError } from '../store/migrations/format.js';
import { nowScript } from './once.js';

interface ProbeAnswer {
  status: number;
  contentType: string;
  body: string;
}

type Probes = ReadonlyMap<string, () => Promise<ProbeAnswer>>;

interface ProbeSources {
  store: Store;
  metrics: { contentType: string; metrics(): Promise<string> };
  isAlive: () => boolean;
  isStopping: () => boolean;
  /** Why the process takes no work, if Redis is not the cause. */
  problem?: () => string | undefined;
}

export const PROBE_WAIT_MS = 1500;

function answer(problem: string | false): ProbeAnswer {
  return { status: problem ? 503 : 200, contentType: 'text/plain', body: `${problem || 'ok'}\n` };
}

async function problemWith(store: Store): Promise<string | false> {
  if (store.redis.status !== 'ready') return 'Redis is unreachable';
  // Overfilling deletes a key, which shows that Redis lets our scripts write, and works on a full one too.
  const problem = nowScript({ ...store, mayOverfill: true }, {}).then(
    (): false => false,
    (error: unknown) => (error instanceof FormatError ? error.problem : 'Redis did not run a script'),
  );
  return within(PROBE_WAIT_MS, problem, () => 'Redis is unreachable');
}

/** The three probes by path. Liveness leaves Redis out, as restarting a process does not mend Redis. */
export function createProbes({ store, metrics, isAlive, isStopping, problem }: ProbeSources): Probes {
  return new Map([
    ['/healthz', () => Promise.resolve(answer(!isAlive() && 'not running'))],
    [
      '/readyz',
      async () => answer(isStopping() ? 'stopping' : (await problemWith(store)) || (problem?.() ?? false)),
    ],
    [
      '/metrics',
      async () => ({ status: 200, contentType: metrics.contentType, body: await metrics.metrics() }),
    ],
  ]);
}

export function urlOf(listening: AddressInfo | string | null, scheme = 'http'): string {
  if (listening === null || typeof listening === 'string')
    throw new Error('The server is not on a TCP port.');
  const { address, port } = listening;
  return `${scheme}://${isIP(address) === 6 ? `[${address}]` : address}:${port}`;
}

export async function serveProbes(
  probes: Probes,
  host: string,
  port: number,
): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => {
    const probe = probes.get(request.url?.split('?')[0] ?? '');
    if (probe === undefined) {
      response.writeHead(404).end();
      return;
    }
    probe().then(
      ({ status, contentType, body }) =>
        response.writeHead(status, { 'content-type': contentType }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening');
  return {
    url: urlOf(server.address()),
    close() {
      server.close().closeAllConnections();
    },
  };
}

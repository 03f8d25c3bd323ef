import { z } from 'zod';
import { generateKey } from '../../src/store/channels/keyring.js';
import type { Environment } from '../../src/base/settings.js';
import { Processes } from './processes.js';
import { startReceiver, type Receiver } from './receiver.js';
import { startRedis, type RedisServer } from './redis.js';
import type { Row } from './report.js';
import type { SlowCommand } from './slow-log.js';

export interface Options {
  rounds: number;
  scale: number;
  /** The folder for our workers' CPU profiles, if they are wanted. */
  profile: string | undefined;
}

/** What a scenario runs in: its own Redis, receiver and DNS server. */
export interface Lab extends Options {
  name: string;
  processes: Processes;
  redis: RedisServer;
  receiver: Receiver;
  /** Addresses, a key and the certificate. Every other setting keeps its default. */
  environment: Environment;
  /** A count, shrunk by --scale. */
  scaled: (count: number) => number;
  /** Runs after the scenario, while its servers are still there. */
  onEnd: (cleanUp: () => unknown) => void;
}

export type Scenario = (lab: Lab) => Promise<Row[]>;

export async function runScenario(
  name: string,
  scenario: Scenario,
  options: Options,
): Promise<{ rows: Row[]; slowCommands: SlowCommand[] }> {
  const processes = new Processes();
  const cleanUps: (() => unknown)[] = [];
  try {
    const redis = await startRedis(processes);
    const [receiver, dns] = await Promise.all([startReceiver(processes), processes.startProgram('dns')]);
    const rows = await scenario({
      ...options,
      name,
      processes,
      redis,
      receiver,
      environment: {
        REDIS_URL: redis.url,
        NOTIFY_ENCRYPTION_KEYS: generateKey(),
        NOTIFY_ALLOWED_NETWORKS: '127.0.0.1/32',
        NOTIFY_DNS_SERVERS: `127.0.0.1:${z.int().parse(dns.greeting)}`,
        NOTIFY_WORKER_PORT: '0',
        NODE_EXTRA_CA_CERTS: receiver.certificatePath,
      },
      scaled: (count) => Math.ceil(count * options.scale),
      onEnd: (cleanUp) => cleanUps.push(cleanUp),
    });
    return { rows, slowCommands: await redis.slowLog.all() };
  } finally {
    await Promise.allSettled(cleanUps.map((cleanUp) => Promise.resolve().then(cleanUp)));
    await processes.close();
  }
}

export type Trial<Result> = (isWarmUp: boolean) => Promise<Result>;

/**
 * Runs each trial once to warm up, then once a round, and gives each trial's results by round.
 * The rounds start with different trials, so that a drift in the machine's speed favours none.
 */
export async function interleave<Result>(lab: Lab, trials: readonly Trial<Result>[]): Promise<Result[][]> {
  const entries = trials.map((trial) => ({ trial, results: new Array<Result>() }));
  for (const trial of trials) await trial(true);
  for (let round = 0; round < lab.rounds; round++) {
    const start = round % entries.length;
    for (const { trial, results } of [...entries.slice(start), ...entries.slice(0, start)]) {
      results.push(await trial(false));
    }
  }
  return entries.map(({ results }) => results);
}

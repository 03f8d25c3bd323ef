import { setTimeout as sleep } from 'node:timers/promises';
import { startProxy } from '../../support/proxy.js';
import { startRedis } from '../../support/redis.js';
import { DURABLE, startSentinels } from '../../support/topologies.js';
import type { Fleet } from './fleet.js';
import type { Random } from './random.js';
import type { Misbehaviour } from './receivers.js';
import type { Site } from './site.js';

// A delivery's lock, two stall checks and a margin.
const PAST_THE_LOCK_MS = 20_000;
const SOCKET_TIMEOUT_MS = 15_000;

/** Each returns once it is over. */
export type Faults = Record<string, (random: Random) => Promise<unknown>>;

const aWhile = (random: Random) => sleep(random.between(1500, 4000));

/** Faults of one thing take turns, as each would hide the other. Those of different things overlap. */
function inTurn(faults: Faults): Faults {
  let last: Promise<unknown> = Promise.resolve();
  return Object.fromEntries(
    Object.entries(faults).map(([name, fault]) => [
      name,
      // The pause lets clients reconnect, and so be there for the next fault.
      (random: Random) => (last = last.then(() => fault(random)).then(() => sleep(1000))),
    ]),
  );
}

export function workerFaults(fleet: Fleet): Faults {
  return {
    'worker killed': () => fleet.strike((worker) => worker.kill()),
    'worker terminated': () =>
      fleet.strike(async (worker) => {
        const code = await worker.terminate();
        if (code !== 0) throw new Error(`SIGTERM ended a worker with ${code}:\n${worker.output.stderr}`);
      }),
    'worker frozen': () =>
      fleet.strike(async ({ child }) => {
        child.kill('SIGSTOP');
        await sleep(PAST_THE_LOCK_MS);
        child.kill('SIGCONT');
      }),
  };
}

export function outsideFaults(
  { dns }: Site,
  misbehaving: Map<number, Misbehaviour>,
  channels: number,
): Faults {
  const misbehave = (how: Misbehaviour) => async (random: Random) => {
    for (let channel = 0; channel < channels; channel++)
      if (random.chance(0.4)) misbehaving.set(channel, how);
    await aWhile(random);
    misbehaving.clear();
  };
  return inTurn({
    'receivers reset': misbehave('reset'),
    'receivers hang': misbehave('hang'),
    'receivers flap': misbehave('flap'),
    async 'DNS down'(random) {
      dns.answers.set('*', random.pick(['silence', 'servfail'] as const));
      await aWhile(random);
      dns.answers.clear();
    },
  });
}

/** One Redis that syncs every write, reached through a proxy. */
export async function startSingle({ own }: Site) {
  const redis = own(await startRedis(DURABLE));
  const proxy = own(await startProxy(redis.port));
  return {
    environment: { REDIS_URL: `redis://127.0.0.1:${proxy.port}` },
    client: () => redis.client,
    faults: () =>
      inTurn({
        async 'Redis killed'(random) {
          await redis.kill();
          await aWhile(random);
          await redis.start();
        },
        async 'Redis full'(random) {
          await redis.client.config('SET', 'maxmemory', '1');
          await aWhile(random);
          await redis.client.config('SET', 'maxmemory', '0');
        },
        async 'connections cut'(random) {
          proxy.cut();
          await aWhile(random);
          proxy.mend();
        },
        async 'connections silent'() {
          proxy.silence();
          await sleep(SOCKET_TIMEOUT_MS + 1000);
        },
      }),
  };
}

export async function startReplicated({ own, certifyRedis }: Site, hasTls = false) {
  const tls = hasTls ? await certifyRedis() : undefined;
  const sentinels = own(await startSentinels('redis-password', 'sentinel-password', tls));
  return {
    environment: sentinels.environment,
    client: () => sentinels.primary().client,
    faults() {
      const failOver = (cause: () => Promise<void>) => async () => {
        await cause();
        await sentinels.rejoin();
      };
      return inTurn({
        'primary killed': failOver(sentinels.killPrimary),
        'primary demoted': failOver(sentinels.demotePrimary),
      });
    },
  };
}

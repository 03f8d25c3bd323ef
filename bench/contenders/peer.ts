import { Queue } from 'bullmq';
import type { WebhookEvent } from '../../src/contract/event.js';
import type { Contender } from '../harness/drain.js';
import type { Lab } from '../harness/lab.js';
import { clock } from '../harness/statistics.js';
import { partsOf } from '../harness/workload.js';

export const PEER_PREFIX = '{peer}';

/** Doing nothing; HMAC and fetch; and the same after resolving, vetting and pinning. */
export const recipes = ['idle', 'usual', 'safe'] as const;
type Recipe = (typeof recipes)[number];

export interface PeerData {
  url: string;
  secret: string;
  event: WebhookEvent;
}

export function openPeerQueue<Data>(lab: Lab, name: string): Queue<Data> {
  const queue = new Queue<Data>(name, {
    connection: lab.redis.client,
    prefix: PEER_PREFIX,
    // As short as ours.
    streams: { events: { maxLen: 1000 } },
  });
  lab.onEnd(() => queue.close());
  return queue;
}

export async function startPeer(lab: Lab, recipe: Recipe): Promise<Contender> {
  const { processes, redis, receiver } = lab;
  const queue = openPeerQueue<PeerData>(lab, recipe);
  const { child } = await processes.startProgram('peer', [recipe], lab.environment);
  const opts = recipe === 'idle' ? {} : { attempts: 40, backoff: { type: 'exponential', delay: 5000 } };
  let count = 0;
  let filledAt = 0;

  /** The idle worker sends nothing, so BullMQ's times of completion stand in for arrivals. */
  async function completions(): Promise<number[]> {
    const key = queue.toKey('completed');
    const entries = await redis.client.zrangebyscore(key, filledAt, '+inf', 'WITHSCORES');
    const offset = clock() - Date.now();
    const times = entries.filter((_, index) => index % 2 === 1).map((score) => Number(score) + offset);
    if (times.length !== count) throw new Error(`Only ${times.length} of ${count} jobs were completed.`);
    return times;
  }

  return {
    workers: [child],
    async fill({ notifications }) {
      await queue.pause();
      for (const part of partsOf(notifications)) {
        await queue.addBulk(
          part.map(({ event, channel: { url, secret } }) => ({
            name: event.type,
            data: { url, secret, event },
            opts,
          })),
        );
      }
      [count, filledAt] = [notifications.length, Date.now()];
    },
    release: () => queue.resume(),
    async finished() {
      const arrivals = recipe === 'idle' ? undefined : await receiver.arrivals();
      await processes.until('the queue to empty', async () => {
        return (await queue.getJobCountByTypes('waiting', 'active')) === 0;
      });
      return arrivals ?? completions();
    },
  };
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Handler } from '../../support/receiver.js';
import type { Random } from './random.js';

export type Misbehaviour = 'reset' | 'hang' | 'flap';

/** The event of a run whose id is a multiple of this is always refused for good. */
const REFUSED_EVERY = 199;

export const isRefused = (runId: number) => runId % REFUSED_EVERY === 0;
export const deliveryKey = (eventId: string, channel: string | number) => `${eventId} ${channel}`;

/** The receivers of every channel. They take a request only if they mean to answer 200, so cause no duplicate. */
export function createReceivers(random: Random, failureRate: number) {
  /** The key of each request that was taken, in order of arrival. */
  const taken: string[] = [];
  const misbehaving = new Map<number, Misbehaviour>();

  const handler: Handler = async ({ path, body }, response) => {
    const channel = Number(path.slice(1));
    const event = JSON.parse(body);
    const misbehaviour = misbehaving.get(channel);
    if (misbehaviour === 'hang') return;
    if (misbehaviour === 'reset') return void response.destroy();
    if (misbehaviour === 'flap' && Date.now() % 600 < 300) return 503;
    if (random.chance(failureRate)) return random.pick([429, 500, 503]);
    if (isRefused(event.run.id)) return 400;
    taken.push(deliveryKey(event.id, channel));
    // Some are slow, so that every fault finds requests in flight.
    await sleep(random.chance(0.1) ? 300 : random.between(0, 20));
    return 200;
  };

  return { handler, taken, misbehaving };
}

import type { ServerResponse } from 'node:http';
import type { EventType } from '../../src/contract/event.js';
import { sampleEvent } from '../support/events.js';
import { waitFor } from '../support/wait.js';
import type { World } from '../support/world.js';

export const LONG_BACKOFF = { NOTIFY_BACKOFF_BASE_MS: '3600000', NOTIFY_BACKOFF_MAX_MS: '3600000' };

export function send(
  world: World,
  channel: unknown,
  count = 1,
  type: EventType = 'job.run.failed',
  jobId = 7,
) {
  return world.notifier.enqueue(
    Array.from({ length: count }, () => ({
      event: sampleEvent({ type, job: { id: jobId } }),
      channels: [channel],
    })),
  );
}

/** Keeps a path's requests unanswered until they are released. */
export function hold(world: World, ...paths: string[]) {
  const held: ServerResponse[] = [];
  for (const path of paths) world.receiver.on(path, (_request, response) => void held.push(response));
  return Object.assign(held, {
    release(status = 200) {
      for (const response of held.splice(0)) response.writeHead(status).end();
    },
  });
}

/** How many deliveries are active, how many more could be, and BullMQ's latest event, all at one moment. */
async function readQueue({ redis }: World) {
  const key = (name: string) => `{cronengine}:deliveries:${name}`;
  const replies = await redis.client
    .multi()
    .llen(key('active'))
    .llen(key('wait'))
    .zcard(key('prioritized'))
    .zcount(key('delayed'), 0, (Date.now() + 1) * 4096)
    .xrevrange(key('events'), '+', '-', 'COUNT', 1)
    .exec();
  const [active, waiting, prioritized, due, latest] = replies!.map(([, reply]) => reply);
  return { active, ready: Number(waiting) + Number(prioritized) + Number(due), latest: String(latest) };
}

/**
 * Waits until exactly this many deliveries are in flight and every other one is parked or finished. That must hold
 * twice with no move between, since one whose turn came while it was parking is woken only a moment later.
 */
export function settled(world: World, inFlight: number, held: { length: number } = { length: inFlight }) {
  let quietAt: string | undefined;
  return waitFor(`${inFlight} in flight and the rest parked`, async () => {
    const [before, { active, ready, latest }] = [quietAt, await readQueue(world)];
    quietAt = active === inFlight && ready === 0 && held.length === inFlight ? latest : undefined;
    return quietAt !== undefined && quietAt === before;
  });
}

export const arrivals = (world: World, status = 200) =>
  world.receiver.requests
    .filter((request) => request.status === status)
    .map(({ body }) => JSON.parse(body).id);

export const jobKey = (receipt: { delivery_id: string | null }) =>
  `{cronengine}:deliveries:${receipt.delivery_id}`;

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

/**
 * Waits until exactly this many deliveries are in flight, and no other waits only for a worker. The overview is not
 * read at one moment, so it must say the same twice.
 */
export function settled(world: World, inFlight: number, held: { length: number } = { length: inFlight }) {
  let before: string | undefined;
  return waitFor(`${inFlight} in flight and the rest held back`, async () => {
    const { pending, in_flight, waiting } = await world.notifier.overview();
    const isQuiet = in_flight === inFlight && waiting.queued.count === 0 && held.length === inFlight;
    const now = isQuiet ? [pending, ...Object.values(waiting).map(({ count }) => count)].join() : undefined;
    const isSame = isQuiet && now === before;
    before = now;
    return isSame;
  });
}

export const arrivals = (world: World, status = 200) =>
  world.receiver.requests
    .filter((request) => request.status === status)
    .map(({ body }) => JSON.parse(body).id);

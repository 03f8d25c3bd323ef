import { Socket } from 'node:net';
import type { Cluster, Redis } from 'ioredis';
import { z } from 'zod';

const CLOSED = 'Connection is closed.';

const ignore = (): undefined => undefined;

/**
 * ioredis hears only a socket's first error. One that is closed in a handshake with a wrong certificate has a second,
 * which would end the process.
 */
export function absorbSecondErrors(client: Redis): Redis {
  return client.on('error', () => {
    // There is none until a Sentinel has answered.
    if (client.stream instanceof Socket) client.stream.off('error', ignore).on('error', ignore);
  });
}

const failedSelectSchema = z.object({
  message: z.string(),
  command: z.object({ name: z.literal('select') }),
});

/**
 * When Redis refuses to select a database, ioredis only says so, and goes on to use database 0. Thrown instead, the
 * error fails the handshake as a wrong password does.
 */
export function insistOnDatabase(client: Redis): Redis {
  const silentEmit = client.silentEmit.bind(client);
  client.silentEmit = (eventName, detail) => {
    const failure = eventName === 'error' ? failedSelectSchema.safeParse(detail).data : undefined;
    if (failure === undefined) return silentEmit(eventName, detail);
    throw new Error(
      `it refuses database ${client.options.db ?? 0}, which REDIS_URL names: ${failure.message}`,
    );
  };
  // BullMQ's blocking connections are such copies.
  const duplicate = client.duplicate.bind(client);
  client.duplicate = (changes) => {
    const copy = duplicate(changes);
    insistOnDatabase(copy);
    return copy;
  };
  return client;
}

/** A Cluster says only that it could not read its slots, or nothing. The cause is with its nodes. */
export function reportClusterErrors(cluster: Cluster, onError: (error: Error) => void): void {
  let isExplained = false;
  cluster.on('node error', (error: Error) => {
    if (cluster.status === 'ready' || error.message === CLOSED) return;
    isExplained = true;
    onError(error);
  });
  cluster.on('error', (error: Error & { lastNodeError?: Error | null }) => {
    if (!isExplained) onError(error.lastNodeError ?? error);
    isExplained = false;
  });
}

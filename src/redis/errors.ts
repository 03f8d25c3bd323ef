import { Socket } from 'node:net';
import type { Cluster, Redis } from 'ioredis';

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

import { finished } from 'node:stream/promises';
import type { preParsingHookHandler } from 'fastify';

export const MOST_BODY_BYTES = 2 ** 20;

/**
 * For a route that takes larger bodies than others do. One costs many times its size in memory until it is answered,
 * so they take turns. The rest of each waits in its sender's socket.
 */
export function largeBodiesInTurn(): preParsingHookHandler {
  let lastTurn: Promise<unknown> = Promise.resolve();
  return (_request, reply, payload, done) => {
    let bytes = 0;
    payload.on('data', function count({ length }: Buffer) {
      if ((bytes += length) <= MOST_BODY_BYTES) return;
      payload.off('data', count).pause();
      lastTurn = lastTurn.then(() => {
        payload.resume();
        return finished(reply.raw).catch(() => undefined);
      });
    });
    done(null, payload);
  };
}

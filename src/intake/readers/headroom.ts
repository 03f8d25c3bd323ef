import { createHeadroomCheck, MEMORY_SHARES, type HeadroomCheck } from '../headroom.js';
import { readFleetStatus, type Fleet } from '../../dispatch/fleet.js';
import { readRedisInfo } from '../../redis/info.js';
import { measureStream } from './stream.js';

/** The inbox may itself be what fills Redis, so it is read further whenever the workers have nothing else to do. */
export function createInboxHeadroomCheck(fleet: Fleet): HeadroomCheck {
  const whileBusy = createHeadroomCheck(fleet.store, MEMORY_SHARES.inbox);
  const whileIdle = createHeadroomCheck(fleet.store, MEMORY_SHARES.idleInbox);
  return (bytes) =>
    whileBusy(bytes).catch(async (error: unknown) => {
      if ((await readFleetStatus(fleet)).deliveries.backlog > 0) throw error;
      return whileIdle(bytes);
    });
}

/**
 * Reading healthy reports frees memory. So while Redis would have room but for the stream, that is read even past
 * maxmemory, where nothing else moves.
 */
export function createStreamHeadroomCheck(fleet: Fleet): HeadroomCheck {
  const usually = createInboxHeadroomCheck(fleet);
  const whileFull = createHeadroomCheck(fleet.store, MEMORY_SHARES.fullStream);
  return (bytes) =>
    usually(bytes).catch(async (error: unknown) => {
      const { usedBytes = 0, maxBytes = 0 } = await readRedisInfo(fleet.store);
      if (usedBytes + bytes <= maxBytes * MEMORY_SHARES.idleInbox) throw error;
      const otherBytes = usedBytes - (await measureStream(fleet.store));
      if (otherBytes > maxBytes * MEMORY_SHARES.inbox) throw error;
      return whileFull(bytes);
    });
}

import { Redis } from 'ioredis';

/**
 * Sends the commands of one tick in one write, which saves both sides a system call for each.
 * Unlike ioredis's auto-pipelining, which BullMQ is known to trip over, it changes nothing but the packets.
 */
export class GatheringRedis extends Redis {
  override sendCommand(...parameters: Parameters<Redis['sendCommand']>): unknown {
    const { stream } = this;
    if (this.status === 'ready' && stream.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => {
        stream.uncork();
      });
    }
    return super.sendCommand(...parameters);
  }
}

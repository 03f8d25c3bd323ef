import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '../contenders/service.js';
import type { Lab } from './lab.js';
import { clock } from './statistics.js';
import type { Batch } from './workload.js';

/** Enqueues one message at a time, on a schedule that no slow call holds up. Gives each one's milliseconds to arrive. */
export async function latenciesOf(
  lab: Lab,
  service: Service,
  batch: Batch,
  perSecond: number,
): Promise<number[]> {
  await lab.receiver.expect(batch.first, batch.notifications.length);
  const start = clock();
  const sentAt: number[] = [];
  const calls: Promise<void>[] = [];
  for (const [index, notification] of batch.notifications.entries()) {
    const early = start + (index * 1000) / perSecond - clock();
    if (early > 0) await sleep(early);
    sentAt.push(clock());
    const call = service.enqueue([notification]);
    // A failure is thrown below, once the schedule is through.
    call.catch(() => undefined);
    calls.push(call);
  }
  await Promise.all(calls);
  return (await lab.receiver.arrivals()).map((time, index) => time - (sentAt[index] ?? NaN));
}

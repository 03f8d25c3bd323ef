import { z } from 'zod';
import { waitReasons, type WaitReason } from '../store/deliveries/waiting.js';
import { countHeld } from '../dispatch/waits.js';
import type { Store } from '../redis/connection.js';
import type { FleetStatus } from '../dispatch/fleet.js';

const waitsSchema = z.record(
  z.enum(waitReasons),
  z.object({
    count: z.int(),
    longest_seconds: z.number().describe('The age of the oldest. For queued, its wait for a worker.'),
  }),
);

export const backlogSchema = z.object({
  waiting: waitsSchema,
  estimated: z.boolean().describe('So many are held back that their reasons and ages are from a sample.'),
});

type Backlog = z.infer<typeof backlogSchema>;
type Wait = Backlog['waiting'][WaitReason];

const byReason = (waitOf: (reason: WaitReason) => Wait): Backlog['waiting'] =>
  waitsSchema.parse(Object.fromEntries(waitReasons.map((reason) => [reason, waitOf(reason)])));

const wait = (count = 0, longestMs = 0): Wait => ({ count, longest_seconds: longestMs / 1000 });

/** The pending deliveries that are not in flight, by why they wait. */
export async function readBacklog(store: Store, status: FleetStatus): Promise<Backlog> {
  const { isPaused, backlog, active, oldestWaitingMs } = status.deliveries;
  if (isPaused) {
    const held = wait(Math.max(0, status.pendingDeliveries - active), status.oldestPending?.ageMs);
    return { waiting: byReason((reason) => (reason === 'paused' ? held : wait())), estimated: false };
  }
  const { byReason: held, isEstimate } = await countHeld(
    store,
    Math.max(0, status.pendingDeliveries - backlog),
  );
  const heldCount = [...held.values()].reduce((sum, { count }) => sum + count, 0);
  const queued = wait(Math.max(0, status.pendingDeliveries - active - heldCount), oldestWaitingMs);
  const waiting = byReason((reason) =>
    reason === 'queued' ? queued : wait(held.get(reason)?.count, held.get(reason)?.longestMs),
  );
  return { waiting, estimated: isEstimate };
}

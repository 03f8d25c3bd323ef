import { z } from 'zod';
import type { FleetStatus } from '../dispatch/fleet.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';

const countsSchema = z.object({ all: z.number(), troubled: z.number() });
type Counts = z.infer<typeof countsSchema>;

const countScript = defineScript<{ untold: number }, Counts>('operations/count-customers', countsSchema);

/** How far trouble has spread. A customer counts once, however many jobs and channels it has. */
export function countCustomers(store: Store, status: FleetStatus): Promise<Counts> {
  return countScript(store, { untold: status.untoldIncidents });
}

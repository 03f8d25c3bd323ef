import { z } from 'zod';
import type { Scope } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import { channelStatuses } from '../store/channels/record.js';

const channels = z.record(z.enum(channelStatuses), z.int());

export const totalsSchema = z.object({
  open_incidents: z.int(),
  untold_incidents: z.int().describe('Those whose alert is due and has reached no channel, however lately.'),
  channels,
  pending: z.int(),
});

/** How one customer is doing. */
export type Totals = z.infer<typeof totalsSchema>;

const partSchema = z.object({
  open: z.int(),
  untold: z.int(),
  pending: z.int(),
  channels,
  reached: z.string().optional(),
});

const totalsScript = defineScript<object, z.infer<typeof partSchema>>('operations/totals', partSchema);

export async function readTotals(store: Store, tenant: Scope, after?: string): Promise<Totals> {
  const part = await totalsScript(store, { tenant, after, statuses: channelStatuses });
  const rest =
    part.reached === undefined ? 0 : (await readTotals(store, tenant, part.reached)).untold_incidents;
  return {
    open_incidents: part.open,
    untold_incidents: part.untold + rest,
    channels: part.channels,
    pending: part.pending,
  };
}

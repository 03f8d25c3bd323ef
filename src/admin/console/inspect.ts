import { nameIn } from '../../base/names.js';
import type { Standstill } from '../../operations/lookups.js';
import type { Channel } from '../../store/channels/reads.js';
import type { Delivery } from '../../store/deliveries/history.js';
import { masked } from '../masked.js';
import { storedChannel, type Visit } from './visit.js';

/** A delivery as pages take it: with what its fate depends on, and without the secrets of its job's URL. */
export interface Inspected extends Delivery {
  channel: Channel | undefined;
  standstill: Standstill;
}

export async function inspect(visit: Visit, deliveries: Delivery[]): Promise<Inspected[]> {
  const standstill = deliveries.some(({ waiting }) => waiting) ? await visit.lookups.standstill() : undefined;
  const channels = new Map<string, Promise<Channel | undefined>>();
  return Promise.all(
    deliveries.map(async (delivery) => {
      const { tenant, channel_id: id } = delivery;
      const name = nameIn(tenant, id ?? '');
      if (!channels.has(name)) channels.set(name, storedChannel(visit, tenant, id));
      return { ...masked(delivery), channel: await channels.get(name), standstill };
    }),
  );
}

export async function inspectOne(visit: Visit, delivery: Delivery): Promise<Inspected> {
  const [channel, standstill] = await Promise.all([
    storedChannel(visit, delivery.tenant, delivery.channel_id),
    visit.lookups.standstill(),
  ]);
  return { ...masked(delivery), channel, standstill };
}

/** Why its channel would refuse it, if that is so. A disabled one still takes a test. */
export function closureOf({ channel, test }: Pick<Inspected, 'channel' | 'test'>): string | undefined {
  if (channel === undefined) return 'Its channel is not stored';
  if (channel.suspended) return 'Its tenant is suspended';
  return channel.disabled && !test ? 'Its channel is disabled' : undefined;
}

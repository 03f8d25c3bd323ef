import { z } from 'zod';
import { isIncidentType } from '../contract/event.js';
import { readDeliveryData, type DeliveryData } from '../store/deliveries/job.js';
import { nameIn } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';

/** With more waiting, a channel may get a digest. */
export const MOST_SENT_SINGLY = 5;
const MOST_GATHERED = 1000;
// An event can be as large as 1 MiB.
const MOST_CHARACTERS = 10_000_000;
const IDS_PER_CALL = 150;
// Well inside an attempt's margin.
const LONGEST_MS = 1000;

export interface Waiting {
  id: string;
  data: DeliveryData;
}

const listScript = defineScript<{ channel: string; leader: string; most: number }, string[]>(
  'dispatch/list-waiting',
  luaList(z.string()),
);

const gatheredSchema = z.object({
  groups: luaList(z.array(z.object({ id: z.string(), data: z.string() }))),
  count: z.number(),
});

const gatherScript = defineScript<
  { channel: string; leader: string; ids: string[]; jobs: string[] },
  z.infer<typeof gatheredSchema>
>('dispatch/gather', gatheredSchema);

/** Up to the first that cannot be read, which none after it may overtake. */
function readGroup(group: readonly { id: string; data: string }[]): Waiting[] {
  const read: Waiting[] = [];
  for (const { id, data: text } of group) {
    const data = readDeliveryData(text);
    if (data === undefined) break;
    read.push({ id, data });
  }
  return read;
}

/**
 * What a digest may cover: the delivery whose turn it is, and then those of its channel that could go after it.
 * A job's failures and recoveries are in their order, with none left out between them.
 */
export async function gather(store: Store, leader: Waiting): Promise<Waiting[]> {
  const deadline = performance.now() + LONGEST_MS;
  const channel = nameIn(leader.data.tenant, leader.data.channel);
  const listed = await listScript(store, { channel, leader: leader.id, most: MOST_GATHERED });
  let ids = [...new Set([leader.id, ...listed])];
  const [gathered, jobs] = [new Map<string, Waiting>(), new Array<string>()];
  let characters = 0;
  const isFull = (): boolean =>
    gathered.size >= MOST_GATHERED || characters >= MOST_CHARACTERS || performance.now() > deadline;
  while (ids.length > 0 && !isFull()) {
    const asked = { channel, leader: leader.id, ids: ids.slice(0, IDS_PER_CALL), jobs };
    const { groups, count } = await gatherScript(store, asked);
    for (const group of groups) {
      const read = readGroup(group);
      const event = read[0]?.data.event;
      if (event && isIncidentType(event.type)) jobs.push(String(event.job.id));
      for (const waiting of read) gathered.set(waiting.id, waiting);
      for (const { data } of group) characters += data.length;
    }
    ids = ids.slice(count).filter((id) => !gathered.has(id));
  }
  // A replay has put an older one before it since it started.
  return gathered.keys().next().value === leader.id ? [...gathered.values()] : [leader];
}

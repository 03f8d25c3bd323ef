import { z } from 'zod';
import { MOST_BYTES_PER_CALL } from '../limits.js';
import type { Store } from '../../redis/connection.js';
import { defineScript } from '../../redis/script.js';
import { MOST_BATCH_BYTES } from './batch.js';
import { readContent, tooLarge, type Content, type Origin } from './entry.js';

const MOST_NODES_MEASURED = 50_000;
const WRONG_FIELDS = 'The entry must have one field, named data. Send XADD <key> * data <JSON>.';

const streamKey = ({ prefix }: Store): string => `${prefix}:messages`;

const turnSchema = z.object({
  /** How many entries make the next batch. It is left out if this reader may not read now. */
  count: z.number().optional(),
  /** The id of the first, if that is too large to fetch. */
  tooLarge: z.string().optional(),
});

type Turn = z.infer<typeof turnSchema>;

const turnScript = defineScript<object, Turn>('intake/readers/stream-turn', turnSchema);

/** Deletes the entries that are `done`, takes or keeps the lease, and measures the next batch. */
export function takeTurn(
  store: Store,
  lease: { reader: string; leaseMs: number },
  done: readonly string[],
  isLeaving = false,
): Promise<Turn> {
  const limits = { mostBytes: MOST_BATCH_BYTES, largestBytes: MOST_BYTES_PER_CALL + 'data'.length };
  return turnScript(store, { ...lease, done, isLeaving, ...limits });
}

const originOf = (id: string): Origin => ({ source: 'entry', id, enqueuedAt: parseInt(id, 10) });

function contentOf([name, value, ...others]: Buffer[]): Content {
  if (name?.toString() !== 'data' || value === undefined || others.length > 0)
    return { refusal: WRONG_FIELDS };
  return value.length > MOST_BYTES_PER_CALL ? tooLarge('entry') : readContent('entry', value);
}

export async function fetchBatch(
  store: Store,
  { count = 0, tooLarge: id }: Turn,
): Promise<[Origin, Content][]> {
  if (id !== undefined) return [[originOf(id), tooLarge('entry')]];
  const entries = await store.redis.xrangeBuffer(streamKey(store), '-', '+', 'COUNT', count);
  return entries.map(([id, fields]) => [originOf(id.toString()), contentOf(fields)]);
}

/** Past `MOST_NODES_MEASURED` of Redis's own blocks of entries, it is an estimate. */
export async function measureStream(store: Store): Promise<number> {
  return (await store.redis.memory('USAGE', streamKey(store), 'SAMPLES', MOST_NODES_MEASURED)) ?? 0;
}

/** Returns when an entry is added, or after a time. The store must be one that nothing else uses. */
export async function waitForEntry(store: Store, longestMs: number): Promise<void> {
  await store.redis.xread('COUNT', 1, 'BLOCK', longestMs, 'STREAMS', streamKey(store), '0');
}

import { z } from 'zod';
import { parseJson } from '../../base/json-text.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';
import { MOST_BATCH_BYTES, type Verdict } from './batch.js';
import { readEntry, type Entry, type EntryParts } from './entry.js';
import { JOBS_KEPT, needsRecord, recordOf } from './record.js';

const [FEWEST_JOBS, MOST_JOBS] = [16, 300];

/** The inbox's active job, and the lock on it. */
interface Lock {
  id: string;
  token: string;
}

const waitingSchema = z.object({ id: z.string(), data: z.string(), timestamp: z.number() });

const peekScript = defineScript<
  Lock & { mostJobs: number; mostBytes: number },
  z.infer<typeof waitingSchema>[]
>('intake/readers/peek-queue', luaList(waitingSchema));
const finishScript = defineScript<Lock & { jobs: object[] }, boolean>(
  'intake/readers/finish-jobs',
  z.boolean(),
);

interface Followers {
  entries: Entry[];
  /** Completes their jobs, given their verdicts. One that has a fault is left for its own turn, with those after it. */
  finish(verdicts: readonly Verdict[]): Promise<void>;
}

/**
 * Reads the jobs that wait behind the active one, to be accepted with it. It stops at one that would fail, which
 * BullMQ then hands over in its own turn. `takenBytes` is the size of the active one.
 */
export function createFollowerReader(
  store: Store,
  parts: EntryParts,
): (lock: Lock, takenBytes: number) => Promise<Followers> {
  let mostJobs = FEWEST_JOBS;
  return async (lock, takenBytes) => {
    const [entries, sizes] = [new Array<Entry>(), new Array<number>()];
    const mostBytes = MOST_BATCH_BYTES - takenBytes;
    for (const { id, data, timestamp } of await peekScript(store, { ...lock, mostJobs, mostBytes })) {
      const parsed = parseJson(data);
      // U+FFFD may stand for bytes that are not UTF-8.
      if (!('value' in parsed) || data.includes('\ufffd')) break;
      const entry = readEntry({ source: 'job', id, enqueuedAt: timestamp }, { data: parsed.value }, parts);
      if (entry.call?.rejections.length !== 0) break;
      entries.push(entry);
      sizes.push(Buffer.byteLength(data));
    }
    // So that a run of bad jobs does not have many read for each.
    mostJobs = Math.min(MOST_JOBS, FEWEST_JOBS + 2 * entries.length);

    async function finish(verdicts: readonly Verdict[]): Promise<void> {
      const faulty = verdicts.findIndex(({ fault }) => fault !== undefined);
      const jobs = (faulty === -1 ? verdicts : verdicts.slice(0, faulty)).map(
        (verdict, index, { length }) => {
          const [isKept, bytes = 0] = [index >= length - JOBS_KEPT, sizes[index]];
          const record =
            isKept && needsRecord(verdict, bytes) ? JSON.stringify(recordOf(verdict)) : undefined;
          return { id: verdict.entry.id, bytes, isKept, record };
        },
      );
      if (jobs.length > 0) await finishScript(store, { ...lock, jobs });
    }

    return { entries, finish };
  };
}

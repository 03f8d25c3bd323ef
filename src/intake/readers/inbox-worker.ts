import type { Job, JobJson, Processor, WorkerOptions } from 'bullmq';
import { z } from 'zod';
import { MOST_BYTES_PER_CALL } from '../limits.js';
import { pruneJson } from '../../base/json-text.js';
import type { Store } from '../../redis/connection.js';
import { SturdyWorker } from '../../redis/queues/internals.js';
import { INBOX_QUEUE } from '../../redis/queues/queues.js';
import { defineScript } from '../../redis/script.js';

/** Above the largest call, since sealing one makes it a third longer. */
const MOST_JOB_BYTES = 1.5 * MOST_BYTES_PER_CALL;
const DROPPED = '"[too large]"';

const dropScript = defineScript<object, boolean>('intake/readers/drop-oversize', z.boolean());
const sizes = new WeakMap<Job<unknown>, number>();

/** The size of a job's data as it was stored, or Infinity if that was too large to parse. */
export const storedBytesOf = (job: Job<unknown>): number => sizes.get(job) ?? 0;

/** BullMQ fetches and parses a job before any processor runs, and a producer's job can be of any size. */
export class InboxWorker extends SturdyWorker {
  readonly #store: Store;

  constructor(store: Store, processor: Processor<unknown, void>, options: WorkerOptions) {
    super(INBOX_QUEUE, processor, options);
    // The job may be what has filled Redis.
    this.#store = { ...store, mayOverfill: true };
  }

  /** Ending a job would fetch the next unchecked. */
  override processJob(job: Job<unknown, void>, token: string): ReturnType<SturdyWorker['processJob']> {
    return super.processJob(job, token, () => false);
  }

  protected override async moveToActive(token: string, name?: string): Promise<Job<unknown, void>> {
    // Whatever is wrong with Redis, the fetch meets it too and reports it.
    await dropScript(this.#store, { mostBytes: MOST_JOB_BYTES, data: DROPPED }).catch(() => undefined);
    return super.moveToActive(token, name);
  }

  protected override createJob(json: JobJson, jobId: string): Job<unknown, void> {
    const bytes = json.data === DROPPED ? Infinity : Buffer.byteLength(json.data);
    const data = bytes > MOST_JOB_BYTES ? undefined : pruneJson(json.data);
    const job = super.createJob({ ...json, data: data ?? 'null' }, jobId);
    sizes.set(job, data === undefined ? Infinity : bytes);
    return job;
  }
}

// All that TypeScript relies on beyond BullMQ's documented API. The scripts' part is lua/includes/bullmq.lua, and
// test/redis/queues/adapter.test.ts holds both.
import { isDeepStrictEqual } from 'node:util';
import { Worker, type Job, type JobJson, type Processor, type Queue, type WorkerOptions } from 'bullmq';
import type { Store } from '../connection.js';

const REST_MS = 1000;

const REDIS_7 = { canDoubleTimeout: true, canBlockFor1Ms: false };

const jobsInDoubt = new WeakSet<Job<unknown>>();

/** A worker that neither a full Redis nor a producer's job can trip up. */
export class SturdyWorker extends Worker<unknown, void> {
  /** BullMQ's version check needs INFO. Without it BullMQ assumes Redis 5, and rounds every wait up to a second. */
  constructor(name: string, processor: Processor<unknown, void> | null, options: WorkerOptions) {
    super(name, processor, { ...options, skipVersionCheck: true });
    // BullMQ sets this once it has connected.
    Object.defineProperty(this.getBackend().blockingConnection, 'capabilities', {
      get: () => REDIS_7,
      set: () => undefined,
    });
  }

  /** For a worker whose jobs are fetched by hand. It returns when the queue is nudged, or after so long. */
  async waitForNudge(longestMs: number): Promise<void> {
    await this.getBackend().waitForJob(longestMs / 1000);
  }

  /** BullMQ asks again the moment that asking fails, which on a full Redis is thousands of times a second. */
  protected override async moveToActive(token: string, name?: string): Promise<Job<unknown, void>> {
    try {
      return await super.moveToActive(token, name);
    } catch (error) {
      await this.delay(REST_MS);
      throw error;
    }
  }

  /** BullMQ throws on data that is not JSON before any processor runs, so that job would come back for ever. */
  protected override createJob(json: JobJson, jobId: string): Job<unknown, void> {
    let job: Job<unknown, void>;
    try {
      job = super.createJob(json, jobId);
    } catch {
      job = super.createJob({ ...json, data: 'null' }, jobId);
    }
    if (json.data.includes('\ufffd')) jobsInDoubt.add(job);
    return job;
  }
}

/** Whether the data may not be what is stored: BullMQ reads none as `{}`, and bytes that are not UTF-8 as U+FFFD. */
export function isTextInDoubt(job: Job<unknown>): boolean {
  return jobsInDoubt.has(job) || job.data === null || isDeepStrictEqual(job.data, {});
}

export async function readDataBytes({ redis }: Store, job: Job<unknown>): Promise<Buffer> {
  return (await redis.hgetBuffer(`${job.queueQualifiedName}:${job.id ?? ''}`, 'data')) ?? Buffer.alloc(0);
}

// BullMQ honours what a processor sets on `job.opts`, and does not store it.

/** Whatever its producer asked for, the job ends with its first error and is kept as the worker says. */
export function ignoreProducerOptions(job: Job<unknown>): void {
  Object.assign(job.opts, { attempts: 0, stackTraceLimit: 0 });
  delete job.opts.removeOnFail;
  delete job.opts.removeOnComplete;
}

/** A job with its data still as text, which need not be JSON. */
export function readUnparsedJob(queue: Queue<unknown>, id: string): Promise<JobJson | undefined> {
  return queue.getBackend().getJobData(id);
}

import { setTimeout as sleep } from 'node:timers/promises';
import { UnrecoverableError, WaitingError, type Job, type Worker, type WorkerOptions } from 'bullmq';
import { MOST_FAULTS } from '../../dispatch/turn.js';
import { withSpan } from '../accept-span.js';
import { createAccept } from '../accept.js';
import { asInboxRecord, toRetryableRecord, unsealMessages } from '../inbox-record.js';
import { MOST_BYTES_PER_CALL } from '../limits.js';
import { ignoreProducerOptions, isTextInDoubt, readDataBytes } from '../../redis/queues/internals.js';
import { createBatchReader, type Verdict } from './batch.js';
import { readContent, readEntry, tooLarge, type Content } from './entry.js';
import { createFollowerReader } from './followers.js';
import { createInboxHeadroomCheck } from './headroom.js';
import { InboxWorker, storedBytesOf } from './inbox-worker.js';
import { WAITING_FOR_MENDING, type InboxParts } from './parts.js';
import { JOBS_KEPT, needsRecord, recordOf } from './record.js';
import { refusalOfWhole, reportRefusals } from './refusals.js';

/** Why a job is to fail, or null if it is to complete. */
type Ending = string | null;

/** A job that has been read before has only its ending. */
async function contentOf(
  { store, keyring }: InboxParts,
  job: Job<unknown>,
): Promise<Content | { ending: Ending }> {
  const bytes = storedBytesOf(job);
  if (bytes === Infinity) return tooLarge('job');
  const content = {
    data: job.data,
    ...(isTextInDoubt(job) && readContent('job', await readDataBytes(store, job))),
  };
  const earlier = asInboxRecord(content.data);
  if (earlier === undefined) return bytes > MOST_BYTES_PER_CALL ? tooLarge('job') : content;
  if (earlier.sealed === undefined) return { ending: earlier.refused };
  try {
    return { data: unsealMessages(earlier.sealed, keyring) };
  } catch {
    // It keeps its sealed copy, and must not hold up the inbox until someone brings the key.
    return {
      ending:
        'No key in NOTIFY_ENCRYPTION_KEYS opens its sealed copy. Add the key of that time, and retry it.',
    };
  }
}

/** Only now is its data replaced: until the definitions are stored, the job is the one place that has them. */
async function endJob(parts: InboxParts, job: Job<unknown>, verdict: Verdict): Promise<Ending> {
  const { entry, fault, refused } = verdict;
  if (fault === undefined) {
    if (needsRecord(verdict, storedBytesOf(job)) || asInboxRecord(job.data))
      await job.updateData(recordOf(verdict));
    return refused;
  }
  const message = `The service could not handle a message in ${MOST_FAULTS} tries, and accepted the others. ${fault}. Retry this job once that is mended.`;
  const reason = { code: 'internal_error', message } as const;
  await reportRefusals(parts, entry, [refusalOfWhole(entry.data, reason)]);
  await job.updateData(toRetryableRecord(entry.data, parts.keyring));
  parts.logger.error({ inbox_job_id: job.id, reason }, 'message refused');
  return message;
}

function createProcessor(parts: InboxParts): (job: Job<unknown>, token?: string) => Promise<void> {
  const { store, complain } = parts;
  const accept = createAccept(parts, createInboxHeadroomCheck(parts));
  const readBatch = createBatchReader(parts, withSpan(parts.tracing, 'inbox', accept));
  const readFollowers = createFollowerReader(store, parts);

  async function read(job: Job<unknown>, token: string): Promise<Ending> {
    const [content, id] = [await contentOf(parts, job), job.id ?? ''];
    if ('ending' in content) return content.ending;
    const entry = readEntry(
      { source: 'job', id, enqueuedAt: job.timestamp, round: job.attemptsMade },
      content,
      parts,
    );
    const followers = await readFollowers({ id, token }, entry.call ? storedBytesOf(job) : 0);
    const [verdict, ...others] = await readBatch([entry, ...followers.entries]);
    if (verdict === undefined) throw new Error('A batch gave no verdict.');
    const ending = await endJob(parts, job, verdict);
    await followers.finish(others);
    return ending;
  }

  return async (job, token = '') => {
    ignoreProducerOptions(job);
    const ending = await read(job, token).catch(async (error: unknown) => {
      complain(WAITING_FOR_MENDING, error);
      // Back to the front, where a worker without this trouble can take it. BullMQ's backoff would reorder.
      // If even that fails, the stall check does the same.
      await job.moveToWait(token).catch(() => undefined);
      await sleep(parts.timings.readerRestMs);
      throw new WaitingError();
    });
    if (ending !== null) throw new UnrecoverableError(ending);
  };
}

/** Reads the BullMQ inbox in order. The heartbeat keeps that to one active job across the fleet, which is the lease. */
export function createQueueReader(parts: InboxParts, options: WorkerOptions): Worker<unknown, void> {
  return new InboxWorker(parts.store, createProcessor(parts), {
    ...options,
    concurrency: 1,
    lockDuration: parts.timings.readerLeaseMs,
    removeOnComplete: { count: JOBS_KEPT, age: 24 * 3600 },
    removeOnFail: { count: 10_000, age: parts.settings.keepFailedHours * 3600 },
  });
}

import { setTimeout as sleep } from 'node:timers/promises';
import { UnrecoverableError, WaitingError, type Job, type Worker, type WorkerOptions } from 'bullmq';
import { createAccept } from '../intake/accept.js';
import { createHeadroomCheck, MEMORY_SHARES, type HeadroomCheck } from '../intake/headroom.js';
import { showInboxData } from '../intake/inbox-record.js';
import { tenantIn } from '../intake/schemas.js';
import { readFleetStatus, type Fleet } from '../notifier/fleet.js';
import { ignoreProducerOptions, SturdyWorker } from '../queues/internals.js';
import { INBOX_QUEUE } from '../queues/queues.js';
import type { Complain } from '../runtime/logger.js';
import type { Settings } from '../runtime/settings.js';
import { createJobReader, type InboxJobParts } from './inbox-job.js';
import { createReadAhead } from './read-ahead.js';

const RETRY_AFTER_MS = 1000;

interface InboxParts extends Fleet, InboxJobParts {
  settings: Settings;
  complain: Complain;
}

/** The inbox may itself be what fills Redis, so it is read further whenever the workers have nothing else to do. */
function createInboxHeadroomCheck(fleet: Fleet): HeadroomCheck {
  const whileBusy = createHeadroomCheck(fleet.store, MEMORY_SHARES.inbox);
  const whileIdle = createHeadroomCheck(fleet.store, MEMORY_SHARES.idleInbox);
  return (bytes) =>
    whileBusy(bytes).catch(async (error: unknown) => {
      if ((await readFleetStatus(fleet)).deliveries.backlog > 0) throw error;
      return whileIdle(bytes);
    });
}

function createReader(parts: InboxParts): (job: Job<unknown>, token?: string) => Promise<void> {
  const { store, policy, logger, complain } = parts;
  const accept = createAccept(parts, createInboxHeadroomCheck(parts));
  const readAhead = createReadAhead(store, accept, policy);
  const read = createJobReader(parts, accept);

  return async (job, token) => {
    ignoreProducerOptions(job);
    let refused: string | null;
    try {
      refused = await read(job);
    } catch (error) {
      complain('the inbox is waiting until this is mended', error);
      // Back to the front, where a worker without this trouble can take it. BullMQ's backoff would reorder.
      // If even that fails, the stall check does the same.
      await job.moveToWait(token).catch(() => undefined);
      await sleep(RETRY_AFTER_MS);
      throw new WaitingError();
    }
    // If this fails, those jobs meet the same trouble in their turn, and report it.
    await readAhead(job.id ?? '', token ?? '').catch(() => undefined);
    if (refused === null) return;
    logger.error(
      {
        inbox_job_id: job.id,
        tenant: tenantIn(showInboxData(job.data)),
        reason: { code: 'invalid_message', message: refused },
      },
      'message refused',
    );
    throw new UnrecoverableError(refused);
  };
}

/** Reads the inbox in order. The heartbeat keeps that to one job at a time across the fleet. */
export function createInboxWorker(parts: InboxParts, options: WorkerOptions): Worker<unknown, void> {
  return new SturdyWorker(INBOX_QUEUE, createReader(parts), {
    ...options,
    concurrency: 1,
    // Short, as a killed reader stops the inbox until its lock runs out.
    lockDuration: 5000,
    stalledInterval: 1000,
    removeOnComplete: { count: 100, age: 24 * 3600 },
    removeOnFail: { count: 10_000, age: parts.settings.keepFailedHours * 3600 },
  });
}

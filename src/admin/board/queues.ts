import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import type { AppJobScheduler, JobStatus, QueueAdapterOptions, Status } from '@bull-board/api/typings/app';
import { Job, type JobJson, type Queue } from 'bullmq';
import { readDeliveries, type Delivery } from '../../store/deliveries/history.js';
import { DELIVERY_ID } from '../../store/deliveries/job.js';
import { withWaits } from '../../dispatch/waits.js';
import { asInboxRecord, showInboxData } from '../../intake/inbox-record.js';
import type { Context } from '../../operations/context.js';
import type { Notifier } from '../../operations/notifier.js';
import type { Queues } from '../../redis/queues/open.js';
import { maskForJob } from '../../providers/job-secrets.js';
import { codeOf } from '../../base/errors.js';
import { parseJson } from '../../base/json-text.js';
import { readUnparsedJob } from '../../redis/queues/internals.js';
import type { Store } from '../../redis/connection.js';
import { CONSOLE_PATH } from '../access.js';
import { masked } from '../masked.js';
import { describeAttempt, describeWaiting, LABELS, titleOf, titleOfMessages } from './describe.js';

export type BoardContext = Context & { queues: Queues };

const LEFT_OUT = { opts: {}, progress: 0, returnvalue: 'null', attemptsStarted: 0, stalledCounter: 0 };

type Shown = Pick<JobJson, 'name' | 'data'> & Partial<JobJson>;

function withoutSecrets(data: string, { event }: Delivery): string {
  const mask = maskForJob(event.job.url);
  return JSON.stringify(JSON.parse(data), (key, value: unknown) =>
    key === 'sealedLink' ? undefined : typeof value === 'string' ? mask(value) : value,
  );
}

/** Bull Board shows a job's group as a label. */
function labelled(label: string): Partial<JobJson> {
  const opts = { attempts: 0, group: { id: label } };
  return { opts };
}

/**
 * A queue that holds producers' jobs. Whatever text a producer wrote is redacted or left out as the job
 * is read, so no route of the board has it to show.
 */
class RedactedQueue extends BullMQAdapter {
  readonly #queue: Queue;

  constructor(queue: Queue, options: Partial<QueueAdapterOptions>) {
    super(queue, options);
    this.#queue = queue;
  }

  protected present(stored: JobJson): Promise<Shown> {
    const parsed = parseJson(stored.data);
    const data = 'value' in parsed ? parsed.value : undefined;
    const shown = 'value' in parsed ? showInboxData(data) : parsed.isTooLarge ? '[too large]' : '[not JSON]';
    const { sealed, refusedChannels } = asInboxRecord(data) ?? {};
    const refusal =
      refusedChannels &&
      `A channel was refused as ${refusedChannels.join(' or ')}. The console's notices name it.`;
    return Promise.resolve({
      name: titleOfMessages(shown),
      data: JSON.stringify(shown),
      ...(refusal && {
        ...labelled(LABELS.refusedChannel),
        failedReason: [stored.failedReason, refusal].join(' ').trim(),
      }),
      ...(sealed !== undefined && labelled(LABELS.retryable)),
    });
  }

  override getStatuses(): Status[] {
    // Only flows use it, and its tab pushes the failed one out of sight.
    return super.getStatuses().filter((status) => status !== 'waiting-children');
  }

  override async getJob(id: string): Promise<Job | undefined> {
    const stored = await readUnparsedJob(this.#queue, id);
    if (stored === undefined) return undefined;
    const {
      timestamp,
      processedOn = 0,
      finishedOn = 0,
      delay = 0,
      priority = 0,
      failedReason,
      attemptsMade,
    } = stored;
    const kept = { id, timestamp, processedOn, finishedOn, delay, priority, failedReason, attemptsMade };
    return Job.fromJSON(this.#queue, { ...LEFT_OUT, ...kept, ...(await this.present({ ...stored, id })) });
  }

  override async getJobs(statuses: JobStatus[], start = 0, end = -1): Promise<Job[]> {
    const types = statuses.filter((status) => status !== 'paused');
    const ids = await this.#queue.getRanges(types, start, end);
    const jobs = await Promise.all(ids.map((id) => this.getJob(id)));
    return jobs.filter((job) => job !== undefined);
  }

  override getJobLogs: BullMQAdapter['getJobLogs'] = () => Promise.resolve([]);

  override async getJobSchedulers(): Promise<Omit<AppJobScheduler, 'queueName'>[]> {
    return (await super.getJobSchedulers()).map((scheduler) => {
      const data = showInboxData(scheduler.template?.data ?? null);
      return { ...scheduler, name: titleOfMessages(data), template: { data } };
    });
  }
}

/** Deliveries as the history tells them. A message that was added to this queue by mistake stays redacted. */
class DeliveriesQueue extends RedactedQueue {
  readonly #store: Store;
  readonly #notifier: Notifier;

  constructor({ queues, store }: BoardContext, notifier: Notifier) {
    super(queues.deliveries, {
      description: 'One job for each event and channel. Retry replays it with fresh attempts.',
      externalJobUrl: ({ id }) => ({
        href:
          typeof id === 'string' && DELIVERY_ID.test(id) ? `${CONSOLE_PATH}/deliveries/${id}` : CONSOLE_PATH,
        displayText: 'Console',
      }),
    });
    this.#store = store;
    this.#notifier = notifier;
  }

  async #read(id: string): Promise<Delivery | undefined> {
    return (await withWaits(this.#store, await readDeliveries(this.#store, [id]))).map(masked)[0];
  }

  async #warningOf({ id, state }: Delivery): Promise<string | null> {
    if (state === 'pending') return null;
    const { warning } = await this.#notifier.deliveries
      .replay(id, { dry_run: true })
      .catch((error: unknown) => {
        // It has been replayed or pruned since it was read.
        if (codeOf(error) === 'still_pending' || codeOf(error) === 'not_found') return { warning: null };
        throw error;
      });
    return warning && `${warning} To send it anyway, use the console.`;
  }

  protected override async present(stored: JobJson): Promise<Shown> {
    const delivery = await this.#read(stored.id);
    if (delivery === undefined) return { ...(await super.present(stored)), ...labelled(LABELS.foreign) };
    const { waiting } = delivery;
    const note = waiting ? describeWaiting(waiting) : await this.#warningOf(delivery);
    return {
      name: titleOf(delivery) + (note ? `\n${note}` : ''),
      // The board would show a time to run, but its channel may hold it for longer.
      delay: 0,
      ...(note && labelled(LABELS.misleading)),
      ...(waiting && labelled(waiting.reason === 'backoff' ? LABELS.backingOff : LABELS.waiting)),
      // An unreadable record is not known to be free of credentials.
      data:
        delivery.event_id === '' ? (await super.present(stored)).data : withoutSecrets(stored.data, delivery),
      // BullMQ keeps the last failure of a job that went on to succeed, and counts a wait as an attempt.
      failedReason: delivery.state === 'delivered' ? '' : stored.failedReason,
      attemptsMade: delivery.attempts.length,
    };
  }

  override getJobLogs = async (id: string): Promise<string[]> =>
    (await this.#read(id))?.attempts.map(describeAttempt) ?? [];
}

export function boardQueues(context: BoardContext, notifier: Notifier): BullMQAdapter[] {
  const description =
    'Messages that come by the stream are not shown or counted here, but in the console. A refused message has lost its credentials, so it must be sent again.';
  return [new DeliveriesQueue(context, notifier), new RedactedQueue(context.queues.inbox, { description })];
}

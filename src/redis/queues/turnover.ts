import type { Job, Processor, WorkerOptions } from 'bullmq';
import { z } from 'zod';
import { batched, batchResultsSchema, type BatchResult } from '../batch.js';
import type { Store } from '../connection.js';
import { defineScript } from '../script.js';
import { SturdyWorker } from './internals.js';
import { DELIVERIES_QUEUE } from './queues.js';

// In Lua's notation. Anyone else's job may need more of BullMQ than this does.
const DELIVERY_ID = '^d%x+$';

const nextSchema = z.object({
  id: z.string(),
  name: z.string(),
  data: z.string(),
  timestamp: z.number(),
  attemptsMade: z.number(),
  attemptsStarted: z.number(),
});

const turnSchema = z.union([z.object({ next: nextSchema }), z.enum(['quiet', 'unsure', 'lost'])]);
const turnOverScript = defineScript<object, BatchResult[]>('redis/queues/turn-over', batchResultsSchema);

type Delivery = Job<unknown, void>;

/** The worker of `deliveries`. The jobs that it completes in one turn of the event loop go to Redis as one script. */
export class DeliveryWorker extends SturdyWorker {
  readonly #turnOver: (call: object) => Promise<z.infer<typeof turnSchema>>;

  constructor(store: Store, processor: Processor<unknown, void>, options: WorkerOptions) {
    super(DELIVERIES_QUEUE, processor, options);
    const lockMs = String(this.opts.lockDuration);
    // For this long, a worker that has found nothing may sleep without knowing of delayed jobs.
    const quietMs = 1000 * ((this.opts.drainDelay ?? 0) + 1);
    this.#turnOver = batched(turnSchema, (calls: object[]) =>
      turnOverScript(store, { lockMs, quietMs, idPattern: DELIVERY_ID, calls }),
    );
  }

  protected override async handleCompleted(
    result: undefined,
    job: Delivery,
    token: string,
    hasRoom = (): boolean => true,
  ): Promise<Delivery> {
    const wantsNext = hasRoom() && this.closing === undefined && !this.paused;
    const turn = wantsNext ? await this.#turnOver({ id: job.id, token }) : undefined;
    if (turn === undefined || turn === 'lost') return super.handleCompleted(result, job, token, hasRoom);
    if (turn === 'quiet') return this.nextJobFromJobData();
    if (turn === 'unsure') return this.moveToActive(token).catch(() => this.nextJobFromJobData());
    const rest = {
      opts: { attempts: 0 },
      progress: 0,
      returnvalue: 'null',
      stalledCounter: 0,
      failedReason: '',
    };
    return this.nextJobFromJobData(
      Object.assign(turn.next, rest, { processedOn: Date.now() }),
      turn.next.id,
      token,
    );
  }
}

import { within } from '../base/deadline.js';
import { messageOf, NotifyError, RecurringError } from '../base/errors.js';
import { describeRedis, openStore, type Store } from '../redis/connection.js';
import { requireReplicas, type Replicated } from '../redis/replicas.js';
import type { Settings } from '../base/settings.js';
import { withFormat } from '../store/migrations/format.js';

// With the command timeout, this keeps a failure within five seconds.
const READY_WAIT_MS = 2000;

/** A producer's connection to Redis: it answers or fails promptly, and mends itself. */
export interface ProducerConnection {
  store: Store;
  /** Runs work once Redis is there. Any trouble with Redis comes out as the error `unavailable`. */
  use: <Result>(work: () => Promise<Result>) => Promise<Result>;
  /** Goes inside `use`, around every write that is acknowledged to a caller. */
  replicated: Replicated;
  /** Lets the work under way finish first. */
  close: () => Promise<void>;
}

export function connectProducer(settings: Settings): ProducerConnection {
  const where = describeRedis(settings);
  const underWay = new Set<Promise<unknown>>();
  let lastProblem = 'no answer';
  let isClosed = false;
  let ready: Promise<boolean> | undefined;
  const store = withFormat(openStore(settings, 'producer', (error) => (lastProblem = error.message)));

  async function run<Result>(work: () => Promise<Result>): Promise<Result> {
    if (isClosed) throw new NotifyError('unavailable', 'The notifier has been closed.');
    if (store.redis.status !== 'ready') {
      ready ??= new Promise((resolve) =>
        store.redis.once('ready', () => {
          ready = undefined;
          resolve(true);
        }),
      );
      if (!(await within(READY_WAIT_MS, ready, () => false))) {
        throw new NotifyError(
          'unavailable',
          `Redis at ${where} cannot be reached (${lastProblem}). Nothing was done.`,
        );
      }
    }
    try {
      return await work();
    } catch (error) {
      if (error instanceof NotifyError) throw error;
      if (error instanceof RecurringError)
        throw new NotifyError(
          'unavailable',
          `A part of the request met a fault that an operator must mend, and the rest was done. ${error.message}.`,
        );
      throw new NotifyError(
        'unavailable',
        `Redis at ${where} did not complete the request (${messageOf(error)}). It may have taken effect; repeating it is safe.`,
      );
    }
  }

  return {
    store,
    replicated: requireReplicas(store, settings.redisReplicas),
    use(work) {
      const result = run(work).finally(() => underWay.delete(result));
      underWay.add(result);
      return result;
    },
    async close() {
      isClosed = true;
      await Promise.allSettled(underWay);
      store.redis.disconnect();
    },
  };
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { EventType } from '../../../src/contract/event.js';
import { NotifyError } from '../../../src/base/errors.js';
import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import type { Expected } from './check.js';
import { createRandom } from './random.js';
import { deliveryKey, isRefused } from './receivers.js';
import type { Producer, Site } from './site.js';

const WAYS = ['library', 'inbox', 'stream', 'library', 'inbox', 'stream'] as const;
const MOST_AHEAD = 5000;
const EVERY_TYPE = ['job.failed', 'job.recovered', 'job.run.failed', 'job.run.succeeded'];

export interface LoadShape {
  seed: number;
  perSecond: number;
  channels: number;
  cronJobs: number;
}

/** The runs of one producer's cron jobs, each with the deliveries that it must lead to. */
function createScheduler(site: Site, shape: LoadShape, lane: number) {
  const random = createRandom(shape.seed, `lane ${lane}`);
  const jobs = Array.from({ length: Math.ceil(shape.cronJobs / WAYS.length) }, (_, index) => {
    const first = random.between(0, shape.channels - 1);
    return {
      id: 1 + index * WAYS.length + lane,
      channels: Array.from({ length: random.between(1, 3) }, (_, next) => (first + next) % shape.channels),
      isReported: index % 2 === 0,
      isDown: false,
      wasRefused: false,
    };
  });
  let runs = 0;

  return () => {
    const job = random.pick(jobs);
    const [runId, success] = [++runs, random.chance(0.5)];
    const types: EventType[] = [success ? 'job.run.succeeded' : 'job.run.failed'];
    if (success === job.isDown) types.push(success ? 'job.recovered' : 'job.failed');
    job.isDown = !success;
    const maySendAgain = job.isReported && job.wasRefused;
    if (types.length > 1) job.wasRefused = isRefused(runId);
    const idOf = (type: string) => `evt_${job.id}_${runId}_${type.slice(4).replace('.', '_')}`;
    const channels = job.channels.map((id) => (random.chance(0.1) ? site.webhook(id) : id));

    function messages(): object[] {
      const events = types.map((type) =>
        sampleEvent({ id: idOf(type), type, job: { id: job.id }, run: { id: runId } }),
      );
      if (!job.isReported) return events.map((event) => ({ event, channels }));
      const notify = channels.map((channel) => ({ channel, on: EVERY_TYPE }));
      return [{ job: events[0].job, run: events[0].run, notify }];
    }
    const expected = types.flatMap((type, index) =>
      job.channels.map((channel): [string, Expected] => [
        deliveryKey(idOf(type), channel),
        { isRefused: isRefused(runId), ...(index > 0 && { order: { of: `${job.id} ${channel}`, runId } }) },
      ]),
    );
    const allowed = maySendAgain
      ? job.channels.map((channel) => deliveryKey(idOf(success ? 'job.recovered' : 'job.failed'), channel))
      : [];
    return { messages, expected, allowed };
  };
}

/** Six producers, two for each way in. Each has its own cron jobs, and repeats a call until it is acknowledged. */
export function startLoad(site: Site, shape: LoadShape, connect: () => Producer, taken: string[]) {
  const accepted = new Map<string, Expected>();
  const allowed = new Set<string>();
  const counts = { repeatedCalls: 0 };
  let isStopping = false;

  async function produce(way: (typeof WAYS)[number], lane: number) {
    const [producer, nextRun] = [connect(), createScheduler(site, shape, lane)];
    const random = createRandom(shape.seed, `sizes ${lane}`);
    let dueAt = performance.now();

    const send = (messages: object[]) =>
      waitFor(
        'a call to be acknowledged',
        () =>
          producer[way](messages).catch(async (error) => {
            const isClosed = error.message.includes('has been closed');
            if (!(error instanceof NotifyError) || error.code !== 'unavailable' || isClosed) throw error;
            counts.repeatedCalls++;
            await sleep(200);
          }),
        120_000,
      );

    while (!isStopping) {
      const runs = Array.from({ length: random.between(1, 6) }, nextRun);
      await send(runs.flatMap((run) => run.messages()));
      const expected = runs.flatMap((run) => run.expected);
      for (const [key, delivery] of expected) accepted.set(key, delivery);
      for (const key of runs.flatMap((run) => run.allowed)) allowed.add(key);
      const now = performance.now();
      // After an outage it catches up on a second's worth, no more.
      dueAt = Math.max(dueAt, now - 1000) + (expected.length * WAYS.length * 1000) / shape.perSecond;
      // On a slow machine it eases off, or most deliveries would be made after the last fault.
      const isFarAhead = accepted.size * 0.99 - taken.length > MOST_AHEAD;
      await sleep(isFarAhead ? 1000 : Math.max(0, dueAt - now));
    }
  }

  return {
    accepted,
    allowed,
    counts,
    /** Settles after `finish`, or rejects if a producer gives up. */
    done: Promise.all(WAYS.map(produce)),
    finish: () => void (isStopping = true),
  };
}

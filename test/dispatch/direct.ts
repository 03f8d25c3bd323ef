import { afterAll, afterEach, beforeAll, jest } from '@jest/globals';
import { UnrecoverableError, Worker, type Job } from 'bullmq';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { generateKey } from '../../src/store/channels/keyring.js';
import { putChannels } from '../../src/store/channels/writes.js';
import type { EventType } from '../../src/contract/event.js';
import type { Pass } from '../../src/dispatch/answer.js';
import { createGate, type Report } from '../../src/dispatch/gate.js';
import { openContext } from '../../src/operations/context.js';
import { notifierOn } from '../../src/operations/notifier.js';
import type { Outcome } from '../../src/providers/provider.js';
import { loadSettings, type Environment } from '../../src/base/settings.js';
import { nextStep } from '../../src/worker/retry-policy.js';
import { sampleEvent } from '../support/events.js';
import { startRedis, type TestRedis } from '../support/redis.js';

const TOKEN = 'token';
const STEP_MICROSECONDS = 20;

export const DELIVERED: Outcome = { kind: 'delivered' };
export const RETRY: Outcome = { kind: 'retry', message: 'The receiver answered HTTP 503.' };
export const REFUSED: Outcome = { kind: 'failed', message: 'The receiver answered HTTP 400.' };
export const GONE: Outcome = { kind: 'gone', message: 'The channel is archived.' };

// No request is ever made, so these are only names.
export const webhook = (id: string, path = id) => ({
  id,
  type: 'webhook',
  url: `https://example.com/${path}`,
});
export const slack = (id: string, hook = 'a') => ({
  id,
  type: 'slack',
  url: `https://hooks.slack.com/services/T00000000/B00000000/${hook.repeat(24)}`,
});

async function openGate(redis: TestRedis, changes: Environment, cleanUps: (() => unknown)[]) {
  // Ahead of Redis's clock, so that no key runs out by itself.
  let microseconds = (Date.now() + 3_600_000) * 1000;
  const clock = jest.spyOn(Date, 'now').mockImplementation(() => Math.floor(microseconds / 1000));
  const settings = loadSettings({ REDIS_URL: redis.url, NOTIFY_ENCRYPTION_KEYS: generateKey(), ...changes });
  const real = openContext(settings);
  const store = { ...real.store, microseconds: () => (microseconds += STEP_MICROSECONDS) };
  const context = { ...real, store };
  const [notifier, gate] = [notifierOn(context), createGate(store, settings)];
  const connection = { host: '127.0.0.1', port: redis.port };
  const worker = new Worker('deliveries', null, { connection, prefix: store.prefix, lockDuration: 600_000 });
  cleanUps.push(
    real.close,
    () => worker.close(true),
    () => clock.mockRestore(),
  );
  await real.use(() => redis.client.set('{cronengine}:fleet:slots', settings.concurrency));

  const inFlight = new Map<string, { job: Job; pass: Pass }>();

  const take = () => worker.getNextJob(TOKEN, { block: false });

  /** Takes one job to the gate, as a worker does. With `diesParking`, nobody hears that it has parked. */
  async function step({ diesParking = false } = {}) {
    const job = await take();
    if (!job) return undefined;
    const id = job.id!;
    const answer = await gate.enter(id, job.data, TOKEN);
    if (answer.verdict === 'go') inFlight.set(id, { job, pass: answer });
    else if (answer.verdict === 'wait') {
      await job.moveToDelayed(Date.now() + answer.waitMs, TOKEN);
      if (!diesParking) await gate.parked(job.data);
    } else await end(job, 'reason' in answer && answer.reason !== undefined);
    return { id, answer };
  }

  const end = (job: Job, hasFailed: boolean) =>
    hasFailed
      ? job.moveToFailed(new UnrecoverableError(), TOKEN, false)
      : job.moveToCompleted(null, TOKEN, false);

  function land(id: string) {
    const flight = inFlight.get(id);
    if (!flight) throw new Error(`${id} is not in flight.`);
    inFlight.delete(id);
    return flight;
  }

  /** Works until no job is ready, and gives the deliveries that started. */
  async function run() {
    const started: string[] = [];
    for (let taken; (taken = await step());) if (taken.answer.verdict === 'go') started.push(taken.id);
    return started;
  }

  return {
    ...{ context, notifier, gate, inFlight, take, step, run, client: redis.client },

    /** Stores a channel, with no look-up of its name. */
    put: ({ tenant, ...definition }: Record<string, unknown>) =>
      putChannels(store, real.keyring, [{ ...parseDefinition(definition, real.policy), tenant }]),

    async accept(channel: unknown, type: EventType = 'job.run.failed', jobId = 7, tenant?: string) {
      const event = sampleEvent({ type, job: { id: jobId } });
      const [{ delivery_id }] = await notifier.enqueue({ tenant, event, channels: [channel] });
      return delivery_id!;
    },

    /** Ends an attempt. With `diesAfter`, the gate hears of it and BullMQ does not. Says whether the delivery ended. */
    async answer(
      id: string,
      outcome: Outcome,
      { diesAfter = false, ...more }: Partial<Report> & { diesAfter?: boolean } = {},
    ) {
      const { job, pass } = land(id);
      const next = nextStep(settings, outcome, pass, { isTest: false, durationMs: 0 });
      // Without its random part, so that a seed gives the same run.
      const retryInMs = next.retryInMs && Math.max(settings.backoffBaseMs, next.pauseMs ?? 0);
      const code = outcome.kind === 'gone' ? 'channel_gone' : 'http_status';
      const isEarly = await gate.leave(id, job.data, pass, {
        ...outcome,
        ...next,
        retryInMs,
        attempt: '{}',
        ...more,
        outcome: outcome.kind,
        reason: 'message' in outcome ? JSON.stringify({ code, message: outcome.message }) : undefined,
      });
      if (diesAfter) await job.moveToWait(TOKEN);
      else if (retryInMs) await job.moveToDelayed(Date.now() + (isEarly ? 0 : retryInMs), TOKEN);
      else await end(job, outcome.kind !== 'delivered');
      return retryInMs === undefined;
    },

    /** The attempt's worker dies. Calling the result does what BullMQ's stall check would. */
    kill(id: string) {
      const { job } = land(id);
      return () => job.moveToWait(TOKEN);
    },

    pass: (milliseconds: number) => void (microseconds += milliseconds * 1000),

    async upkeep() {
      while (await gate.catchUp());
      while (await gate.cover());
      await gate.sweep();
      await gate.reconcile();
    },
  };
}

export type DirectGate = Awaited<ReturnType<typeof openGate>>;

/** The gate's scripts on a real Redis and a real BullMQ queue, with no running worker and a clock that the test moves. */
export function useGate(): (changes?: Environment) => Promise<DirectGate> {
  let redis: TestRedis;
  const cleanUps: (() => unknown)[] = [];
  async function reset() {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
    await redis.client.flushall();
  }
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterEach(reset);
  afterAll(() => redis.stop());
  return (changes = {}) => reset().then(() => openGate(redis, changes, cleanUps));
}

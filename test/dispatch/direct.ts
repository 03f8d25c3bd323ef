// The one file that knows how the dispatcher works. Tests use only what `DirectGate` declares.
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { UnrecoverableError, Worker, type Job } from 'bullmq';
import type { Redis } from 'ioredis';
import { loadSettings, type Environment } from '../../src/base/settings.js';
import type { EventType } from '../../src/contract/event.js';
import type { Pass } from '../../src/dispatch/answer.js';
import { createGate } from '../../src/dispatch/gate.js';
import { openContext, type Context } from '../../src/operations/context.js';
import { notifierOn, type Notifier } from '../../src/operations/notifier.js';
import type { Outcome } from '../../src/providers/provider.js';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { generateKey } from '../../src/store/channels/keyring.js';
import { createOpener } from '../../src/store/channels/opener.js';
import { putChannels } from '../../src/store/channels/writes.js';
import { pruneHistory } from '../../src/store/deliveries/retention.js';
import { nextDigestLimit, prepareDigest, wantsDigest, type Digest } from '../../src/worker/digest.js';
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

export const discord = (id: string | number) => ({
  id,
  type: 'discord',
  url: `https://discord.com/api/webhooks/${id}/token`,
});

export interface DirectGate {
  notifier: Notifier;
  context: Context;
  /** For test/support/stored.ts, and for commands to the server itself. */
  client: Redis;
  /** Stores a channel, with no look-up of its name. */
  put(definition: Record<string, unknown>): Promise<unknown>;
  /** Gives the id of the new delivery. */
  accept(channel: unknown, type?: EventType, jobId?: number, tenant?: string): Promise<string>;
  /**
   * Does what an idle worker with room for everything would do now, upkeep and pruning included. Gives the
   * deliveries whose attempts start, in that order. A digest is made as its attempt starts.
   */
  run(): Promise<string[]>;
  /** What has started, and has been neither answered nor killed. */
  inFlight: Set<string>;
  /** Ends an attempt. A `failed` outcome is about the message alone, and a backoff has no random part. */
  answer(id: string, outcome: Outcome, more?: { isSlow?: boolean; isInvalid?: boolean }): Promise<void>;
  /** The attempt's worker dies. Calling the result is BullMQ's stall check taking it back. */
  kill(id: string): () => Promise<unknown>;
  /** Moves the clock, which `Date.now()` also shows. Otherwise it creeps by microseconds. */
  pass(milliseconds: number): void;
}

interface Flight {
  job: Job;
  pass: Pass;
  type: string;
  digest: Digest | undefined;
}

async function openGate(
  redis: TestRedis,
  changes: Environment,
  cleanUps: (() => unknown)[],
): Promise<DirectGate> {
  // Ahead of Redis's clock, so that no key runs out by itself.
  let microseconds = (Date.now() + 3_600_000) * 1000;
  const [realNow, realRandom] = [Date.now, Math.random];
  Date.now = () => Math.floor(microseconds / 1000);
  Math.random = () => 0.5;
  cleanUps.push(() => ([Date.now, Math.random] = [realNow, realRandom]));
  const settings = loadSettings({ REDIS_URL: redis.url, NOTIFY_ENCRYPTION_KEYS: generateKey(), ...changes });
  const real = openContext(settings);
  const store = { ...real.store, microseconds: () => (microseconds += STEP_MICROSECONDS) };
  const context = { ...real, store };
  const [notifier, gate, open] = [
    notifierOn(context),
    createGate(store, settings),
    createOpener(real.keyring),
  ];
  const connection = { host: '127.0.0.1', port: redis.port };
  const worker = new Worker('deliveries', null, { connection, prefix: store.prefix, lockDuration: 600_000 });
  cleanUps.push(real.close, () => worker.close(true));
  await real.use(() => redis.client.set('{cronengine}:fleet:slots', settings.concurrency));

  const [inFlight, flights] = [new Set<string>(), new Map<string, Flight>()];

  async function start(id: string, job: Job, pass: Pass) {
    const { sender, type } = open(pass.channel);
    const complain = (_what: string, error: unknown) => {
      throw error;
    };
    const digest = wantsDigest(settings, sender, job.data, pass)
      ? await prepareDigest({ store, complain }, sender, { id, data: job.data }, pass)
      : undefined;
    inFlight.add(id);
    flights.set(id, { job, pass, type, digest });
  }

  function land(id: string) {
    if (!inFlight.delete(id)) throw new Error(`${id} is not in flight.`);
    return flights.get(id)!;
  }

  const end = (job: Job, hasFailed: boolean) =>
    hasFailed
      ? job.moveToFailed(new UnrecoverableError(), TOKEN, false)
      : job.moveToCompleted(null, TOKEN, false);

  async function inSteps(step: () => Promise<boolean>) {
    while (await step());
  }

  return {
    ...{ context, notifier, inFlight, client: redis.client },

    put: ({ tenant, ...definition }) =>
      putChannels(store, real.keyring, [{ ...parseDefinition(definition, real.policy), tenant }]),

    async accept(channel, type = 'job.run.failed', jobId = 7, tenant) {
      const event = sampleEvent({ type, job: { id: jobId } });
      const [{ delivery_id }] = await notifier.enqueue({ tenant, event, channels: [channel] });
      return delivery_id!;
    },

    async run() {
      await Promise.all([
        ...[gate.catchUp, gate.cover, gate.sweep, () => pruneHistory(store, settings)].map(inSteps),
        gate.reconcile(),
      ]);
      const started: string[] = [];
      for (let job; (job = await worker.getNextJob(TOKEN, { block: false }));) {
        const id = job.id!;
        const answer = await gate.enter(id, job.data, TOKEN);
        if (answer.verdict === 'go') {
          await start(id, job, answer);
          started.push(id);
        } else if (answer.verdict === 'wait') {
          await job.moveToDelayed(Date.now() + answer.waitMs, TOKEN);
          await gate.parked(job.data);
        } else await end(job, 'reason' in answer && answer.reason !== undefined);
      }
      return started;
    },

    async answer(id, outcome, { isSlow, isInvalid } = {}) {
      const { job, pass, type, digest } = land(id);
      const [isDelivered, isRefused] = [outcome.kind === 'delivered', outcome.kind === 'failed'];
      const next = nextStep(settings, outcome, pass, {
        isTest: job.data.isTest === true,
        durationMs: 0,
        isRefusedDigest: isRefused && digest !== undefined,
      });
      const code = outcome.kind === 'gone' ? 'channel_gone' : 'http_status';
      const isEarly = await gate.leave(id, job.data, pass, {
        ...next,
        outcome: outcome.kind,
        reason: 'message' in outcome ? JSON.stringify({ code, message: outcome.message }) : undefined,
        attempt: '{}',
        pausesProvider: outcome.kind === 'retry' && outcome.pausesProvider,
        isSlow,
        invalidFor: isInvalid ? type : undefined,
        digest: isDelivered ? digest : undefined,
        digestLimit: nextDigestLimit(pass.digestLimit, digest, { isDelivered, isRefused }),
      });
      if (digest && isDelivered) await inSteps(() => gate.cover(job.data));
      if (next.retryInMs === undefined) await end(job, !isDelivered);
      else await job.moveToDelayed(Date.now() + (isEarly ? 0 : next.retryInMs), TOKEN);
    },

    kill(id) {
      const { job } = land(id);
      return () => job.moveToWait(TOKEN);
    },

    pass: (milliseconds) => void (microseconds += milliseconds * 1000),
  };
}

/** The dispatcher on a real Redis and a real BullMQ queue, with no running worker and a clock that the test moves. */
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

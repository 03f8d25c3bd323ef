// The one file that knows how the dispatcher works. Tests use only what `DirectDispatcher` declares.
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import type { Redis } from 'ioredis';
import { loadSettings, type Environment } from '../../src/base/settings.js';
import type { EventType } from '../../src/contract/event.js';
import { checkPending, createTurnTaker, reportOf, type Claim, type Report } from '../../src/dispatch/turn.js';
import { reviewIncidents } from '../../src/intake/alerting/alerting.js';
import { openTestContext, type TestContext } from '../support/context.js';
import { notifierOn, type Notifier } from '../../src/operations/notifier.js';
import type { Outcome } from '../../src/providers/provider.js';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { generateKey } from '../../src/store/channels/keyring.js';
import { createOpener } from '../../src/store/channels/opener.js';
import { putChannels } from '../../src/store/channels/writes.js';
import { placementOf, type DeliveryData } from '../../src/store/deliveries/job.js';
import { pruneHistory } from '../../src/store/deliveries/retention.js';
import { throwIfAboutUs } from '../../src/worker/blame.js';
import {
  isUnrationed,
  nextDigestLimit,
  prepareDigest,
  wantsDigest,
  type Digest,
} from '../../src/worker/digest.js';
import { nextStep } from '../../src/worker/retry-policy.js';
import { ShortageError } from '../../src/worker/shortage.js';
import { sampleEvent } from '../support/events.js';
import { startRedis, type TestRedis } from '../support/redis.js';

export const POSTPONED_MS = 5000;
const LOCK_MS = 600_000;
const STEP_MICROSECONDS = 20;
const BRAND = { name: 'CronEngine', url: 'https://cronengine.com/' };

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

export interface DirectDispatcher {
  notifier: Notifier;
  context: TestContext;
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
  /** One turn of a worker that has room for only so many. */
  take(count: number): Promise<string[]>;
  /** What has started, and has been neither answered nor killed. */
  inFlight: Set<string>;
  /** Ends an attempt. A `failed` outcome is about the message alone, and a backoff has no random part. */
  answer(
    id: string,
    outcome: Outcome,
    more?: { isSlow?: boolean; isInvalid?: boolean; isUnanswered?: boolean },
  ): Promise<void>;
  /** Ends an attempt for trouble of our own. */
  postpone(id: string, waitsFor: string): Promise<unknown>;
  /** The deliveries that an attempt's message is for. */
  covered(id: string): string[];
  /** Gives a way to answer this very attempt later, whatever has become of its delivery. */
  freeze(id: string): (outcome: Outcome) => Promise<void>;
  /** The attempt's worker dies. Calling the result is BullMQ's stall check taking it back. */
  kill(id: string): () => Promise<unknown>;
  /** Moves the clock, which `Date.now()` also shows. Otherwise it creeps by microseconds. */
  pass(milliseconds: number): void;
}

interface Flight {
  claim: Claim;
  token: string;
  data: DeliveryData;
  type: string;
  digest: Digest | undefined;
}

async function openDispatcher(
  redis: TestRedis,
  changes: Environment,
  cleanUps: (() => unknown)[],
): Promise<DirectDispatcher> {
  // Ahead of Redis's clock, so that no key runs out by itself.
  let microseconds = (Date.now() + 3_600_000) * 1000;
  const [realNow, realRandom] = [Date.now, Math.random];
  Date.now = () => Math.floor(microseconds / 1000);
  Math.random = () => 0.5;
  cleanUps.push(() => ([Date.now, Math.random] = [realNow, realRandom]));
  const settings = loadSettings({ REDIS_URL: redis.url, NOTIFY_ENCRYPTION_KEYS: generateKey(), ...changes });
  const real = openTestContext(settings);
  const store = { ...real.store, microseconds: () => (microseconds += STEP_MICROSECONDS) };
  const context = { ...real, store };
  const [notifier, takeTurn, open] = [
    notifierOn(context),
    createTurnTaker(store, settings),
    createOpener(real.keyring),
  ];
  cleanUps.push(real.close);
  await real.use(() => Promise.resolve());

  const [inFlight, flights] = [new Set<string>(), new Map<string, Flight>()];

  let turns = 0;

  async function start(claim: Claim, token: string) {
    const [{ id }, data, { sender, type }] = [claim, JSON.parse(claim.data), open(claim.channel)];
    const complain = (_what: string, error: unknown) => {
      throw error;
    };
    const digest = wantsDigest(settings, sender, data, claim)
      ? await prepareDigest({ store, complain }, sender, { id, data }, claim, { ...data, brand: BRAND })
      : undefined;
    inFlight.add(id);
    flights.set(id, { claim, token, data, type, digest });
  }

  function land(id: string) {
    if (!inFlight.delete(id)) throw new Error(`${id} is not in flight.`);
    return flights.get(id)!;
  }

  /** Takes turns until there is nothing to do at once, and gives what they have started. */
  async function work(want: number, reports: Report[] = [], isOnce = false) {
    const started: string[] = [];
    for (let isDue = true; isDue;) {
      const pooled = [...inFlight].filter((id) => flights.get(id)!.claim.isPooled).length;
      const wantPooled = Math.max(0, settings.concurrency / 2 - pooled);
      const token = `turn ${turns++}`;
      const { claims, nextInMs } = await takeTurn({
        token,
        lockMs: LOCK_MS,
        reports: reports.splice(0),
        want,
        wantPooled,
      });
      for (const claim of claims) await start(claim, token);
      started.push(...claims.map(({ id }) => id));
      isDue = nextInMs === 0 && !isOnce;
    }
    return started;
  }

  async function settle(
    { claim, data, token, type, digest }: Flight,
    outcome: Outcome,
    { isSlow, isInvalid, isUnanswered } = {},
  ) {
    try {
      throwIfAboutUs(
        settings,
        { claim, type, isTest: data.isTest === true, digest },
        { outcome, record: {} },
      );
    } catch (error) {
      if (!(error instanceof ShortageError)) throw error;
      const ending = { ...error.consequences, outcome: 'postponed', waitsFor: error.message, retryInMs: 500 };
      return void (await work(0, [reportOf(claim, token, placementOf(data), ending)]));
    }
    const [isDelivered, isRefused] = [outcome.kind === 'delivered', outcome.kind === 'failed'];
    const next = nextStep(settings, outcome, claim, {
      isTest: data.isTest === true,
      durationMs: 0,
      isRefusedDigest: isRefused && digest !== undefined,
    });
    const code = outcome.kind === 'gone' ? 'channel_gone' : isUnanswered ? 'timeout' : 'http_status';
    const report = reportOf(claim, token, placementOf(data), {
      ...next,
      outcome: outcome.kind,
      reason: 'message' in outcome ? { code, message: outcome.message } : undefined,
      attempt: JSON.stringify({ status: isUnanswered ? null : 200 }),
      pausesProvider: outcome.kind === 'retry' && outcome.pausesProvider,
      isSlow,
      isUnrationed: isUnrationed(settings, open(claim.channel).sender),
      isInvalid,
      digest:
        isDelivered && digest
          ? { id: digest.id, covered: digest.others.map((other) => other.id) }
          : undefined,
      digestLimit: nextDigestLimit(claim.digestLimit, digest, { isDelivered, isRefused }),
    });
    await work(0, [report]);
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
      await checkPending(store, { lockMs: LOCK_MS });
      while (await reviewIncidents(store));
      while (await pruneHistory(store, settings));
      return work(64);
    },

    take: (count) => work(count, [], true),
    answer: async (id, outcome, more) => settle(land(id), outcome, more),
    freeze: (id) => settle.bind(undefined, flights.get(id)!),

    covered: (id) => [id, ...(flights.get(id)!.digest?.others.map((other) => other.id) ?? [])],

    postpone(id, waitsFor) {
      const { claim, data, token } = land(id);
      return work(0, [
        reportOf(claim, token, placementOf(data), {
          outcome: 'postponed',
          waitsFor,
          retryInMs: POSTPONED_MS,
        }),
      ]);
    },

    kill(id) {
      const { token } = land(id);
      return () => real.queues.deliveries.getBackend().moveJobFromActiveToWait(id, token);
    },

    pass: (milliseconds) => void (microseconds += milliseconds * 1000),
  };
}

/** The dispatcher on a real Redis and a real BullMQ queue, with no running worker and a clock that the test moves. */
export function useDispatcher(): (changes?: Environment) => Promise<DirectDispatcher> {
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
  return (changes = {}) => reset().then(() => openDispatcher(redis, changes, cleanUps));
}

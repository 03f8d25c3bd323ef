import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { z } from 'zod';
import { rest } from '../base/deadline.js';
import type { Complain, Logger } from '../base/logger.js';
import type { Timings } from '../base/timings.js';
import { workerSchema } from '../dispatch/fleet.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import type { Keyring } from '../store/channels/keyring.js';
import { FormatError } from '../store/migrations/format.js';
import { migrate } from '../store/migrations/migrate.js';

// Less than this may be only the way to Redis and back.
const LEAST_SKEW_MS = 1000;
const LACKS_KEY = 'NOTIFY_ENCRYPTION_KEYS lacks a key that seals channels';

const beatSchema = workerSchema.extend({ wallTime: z.number() });
const heartbeatScript = defineScript<object, z.infer<typeof beatSchema>>('worker/heartbeat', beatSchema);

interface MembershipParts {
  store: Store;
  keyring: Keyring;
  timings: Timings;
  logger: Logger;
  complain: Complain;
}

interface Work {
  stop(): Promise<void>;
}

interface Membership extends Work {
  /** Why the worker is not ready, if it is not. */
  problem: () => string | undefined;
  /** How far Redis's clock is ahead of this machine's. */
  clockSkewMs: () => number;
}

/** Keeps a worker in the fleet, and has it work for as long as it may: while it knows Redis's format and has the keys. */
export function joinFleet(parts: MembershipParts, startWork: () => Work): Membership {
  const { keyring, timings, logger, complain } = parts;
  // A full Redis must not keep a worker from reading the stream that fills it.
  const store = { ...parts.store, mayOverfill: true };
  const self = { id: randomUUID(), name: `${hostname()} (process ${process.pid})`, keyIds: keyring.ids };
  const stopping = new AbortController();
  const { signal } = stopping;
  let problem: string | undefined = 'starting';
  let [skewMs, missingText] = [0, ''];
  let work: Work | undefined;

  async function standDown(reason: string | undefined): Promise<void> {
    problem = reason;
    await work?.stop();
    work = undefined;
  }

  async function beat(): Promise<void> {
    const sentAt = Date.now();
    const { isWorking, missingKeyIds, wallTime } = await heartbeatScript(store, self);
    if (Date.now() - sentAt < LEAST_SKEW_MS / 2)
      skewMs = Math.abs(wallTime - sentAt) < LEAST_SKEW_MS ? 0 : wallTime - sentAt;
    const text =
      missingKeyIds.length === 0
        ? ''
        : `${LACKS_KEY}; ${isWorking ? 'their deliveries wait' : 'it takes no work'}`;
    if (text !== '' && text !== missingText) logger.error({ key_ids: missingKeyIds }, text);
    missingText = text;
    if (!isWorking) return standDown(LACKS_KEY);
    problem = undefined;
    if (!signal.aborted) work ??= startWork();
  }

  /** Says whether to go on at once. While it waits it is ready, or a rolling update would stop no other worker. */
  async function catchUp(error: FormatError): Promise<boolean> {
    if (work) await standDown(error.problem);
    const result = await migrate(store, keyring, signal, (step) => {
      problem = 'migrating';
      logger.info({ step }, 'migrating the stored data');
    });
    const problems = { migrated: 'starting', waiting: undefined, lacksKey: LACKS_KEY, later: error.problem };
    problem = problems[result];
    if (result === 'waiting')
      logger.info('waiting for the running workers to stop, to migrate the stored data');
    else if (result !== 'migrated') complain('this worker takes no work', problem);
    return result === 'migrated';
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      const isEager = await beat()
        .catch((error: unknown) => {
          if (error instanceof FormatError) return catchUp(error);
          throw error;
        })
        .catch((error: unknown) => {
          if (!signal.aborted) complain('could not join the fleet', error);
        });
      if (!isEager) await rest(timings.heartbeatMs, signal);
    }
  }

  const running = run();
  return {
    problem: () => problem,
    clockSkewMs: () => skewMs,
    async stop() {
      stopping.abort();
      const leave = (): Promise<unknown> =>
        heartbeatScript(store, { ...self, isLeaving: true }).catch(() => undefined);
      await Promise.all([work?.stop(), running.then(leave)]);
    },
  };
}

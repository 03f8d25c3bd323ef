import { randomUUID } from 'node:crypto';
import { setImmediate as nextRound, setTimeout as sleep } from 'node:timers/promises';
import type { WorkerOptions } from 'bullmq';
import type { Complain } from '../base/logger.js';
import type { Settings } from '../base/settings.js';
import type { Timings } from '../base/timings.js';
import { createTurnTaker, type Claim, type Report, type Turn } from '../dispatch/turn.js';
import type { Store } from '../redis/connection.js';
import { SturdyWorker } from '../redis/queues/internals.js';
import { DELIVERIES_QUEUE } from '../redis/queues/queues.js';
import { FormatError } from '../store/migrations/format.js';
import { Capacity, MOST_IN_A_TURN } from './capacity.js';
import type { ClaimTime } from './deliver.js';
import type { Processor } from './processor.js';

// What a digest covers costs Redis about this much of a report's time.
const COVERED_WEIGHT = 0.05;
// A worker that has put a delivery off is this late for its timers, so that one that lacks nothing takes it next.
const LATE_MS = 50;

interface DispatcherParts {
  settings: Settings;
  timings: Timings;
  store: Store;
  complain: Complain;
  processor: Processor;
  /** How many sockets egress may hold. */
  sockets: number;
}

function takeBatch(reports: Report[]): Report[] {
  let weight = 0;
  const count = reports.findIndex((report) => {
    const isFull = weight >= MOST_IN_A_TURN;
    weight += 1 + COVERED_WEIGHT * ('digest' in report ? (report.digest?.covered.length ?? 0) : 0);
    return isFull;
  });
  return reports.splice(0, count === -1 ? reports.length : count);
}

/**
 * Takes turns in Redis, one at a time, and makes the attempts that they claim. BullMQ's worker renews their locks,
 * takes back those of workers that have died, and hears when there is work. `stop` lets what is under way finish.
 */
export function startDispatcher(parts: DispatcherParts, options: WorkerOptions): { stop(): Promise<void> } {
  const { settings, timings, store, complain, processor } = parts;
  const { lockMs, idleMs } = timings;
  const [takeTurn, capacity] = [
    createTurnTaker(store, settings),
    new Capacity(settings.concurrency, parts.sockets),
  ];
  const worker = new SturdyWorker(DELIVERIES_QUEUE, null, options);
  const name = randomUUID();
  /** By id, the token of each job that this worker has locked. */
  const locks = new Map<string, string>();
  const reports: Report[] = [];
  let [turns, underWay, isStopping, isWoken, isListening] = [0, 0, false, false, false];
  let lateUntil = 0;
  let endRest: (() => void) | undefined;

  function wake(): void {
    isWoken = true;
    endRest?.();
  }

  function report(error: unknown): void {
    if (!isStopping) complain('the queue reported an error', error);
  }

  async function listen(): Promise<void> {
    isListening = true;
    try {
      await worker.waitForNudge(idleMs);
    } catch (error) {
      report(error);
      await sleep(timings.readerRestMs, undefined, { ref: false });
    }
    isListening = false;
    wake();
  }

  async function rest(milliseconds: number): Promise<void> {
    if (!isWoken && milliseconds > 0) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => (timer = setTimeout((endRest = resolve), milliseconds)));
      clearTimeout(timer);
    }
    // Whatever else ends in this round of the event loop goes in the same turn.
    await nextRound();
  }

  async function attempt(claim: Claim, token: string, time: ClaimTime): Promise<void> {
    underWay++;
    locks.set(claim.id, token);
    const ended = await processor.process(claim, token, time);
    if (ended.outcome === 'postponed' && !ended.extent && !ended.pauseMs)
      lateUntil = performance.now() + ended.retryInMs + idleMs;
    reports.push(ended);
    underWay--;
    capacity.release(claim);
    wake();
  }

  async function step(): Promise<Turn> {
    const [token, askedAt, batch] = [`${name}:${turns++}`, performance.now(), takeBatch(reports)];
    const { want, wantPooled } = isStopping ? { want: 0, wantPooled: 0 } : capacity.room();
    isWoken = reports.length > 0;
    const turn = await takeTurn({
      reports: batch,
      want,
      wantPooled,
      token,
      lockMs,
      isLeaving: isStopping,
    }).catch((error: unknown) => {
      reports.unshift(...batch);
      throw error;
    });
    for (const { id, token: held } of batch) if (locks.get(id) === held) locks.delete(id);
    capacity.take(turn.claims);
    for (const claim of turn.claims) void attempt(claim, token, { askedAt, now: turn.now });
    processor.noteFailures(turn.failed);
    if (turn.isFull) throw new Error('Redis has reached its maxmemory.');
    return turn;
  }

  async function run(): Promise<void> {
    // The last turns nudge another worker to keep the timers. Its own listener, just closing, may swallow the first.
    for (let lastTurns = 2; ;) {
      const isLast = isStopping && underWay + reports.length === 0;
      try {
        const { nextInMs = idleMs, isLeftToOthers } = await step();
        if (isLast && --lastTurns === 0) return;
        const { want, growsInMs } = capacity.room();
        // A worker that is full leaves the nudges to the others.
        if (want > 0 && !isLeftToOthers && !isListening && !isStopping) void listen();
        const dueInMs = nextInMs > 0 && performance.now() < lateUntil ? nextInMs + LATE_MS : nextInMs;
        if (!isStopping || underWay > 0)
          await rest(isLeftToOthers && want > 0 && !isStopping ? 0 : Math.min(dueInMs, growsInMs, idleMs));
      } catch (error) {
        // Data of another format has no place for these reports.
        const isOver = isStopping && (error instanceof FormatError || underWay + reports.length === 0);
        if (isOver || store.redis.status === 'end') return;
        complain('deliveries are waiting for Redis', error);
        isWoken = false;
        await rest(timings.readerRestMs);
      }
    }
  }

  worker.on('error', report).on('stalled', wake).startStalledCheckTimer().catch(report);
  const renewing = setInterval(() => {
    if (locks.size > 0) worker.extendJobLocks([...locks.keys()], [...locks.values()], lockMs).catch(report);
  }, lockMs / 3).unref();
  const running = run();

  return {
    async stop() {
      isStopping = true;
      wake();
      await Promise.all([worker.close(true), running]);
      clearInterval(renewing);
    },
  };
}

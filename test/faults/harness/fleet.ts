import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../support/wait.js';
import type { WorkerProcess } from './site.js';

const SAMPLE_EVERY_MS = 2000;
const STRETCHES = 5;

const median = (values: number[]) => values.toSorted((left, right) => left - right)[values.length >> 1];

/** Worker processes. Faults take turns at all but the first `spared` of them. */
export async function startFleet(spawn: () => Promise<WorkerProcess>, size: number, spared: number) {
  const everyStarted: WorkerProcess[] = [];
  async function start() {
    const worker = await spawn();
    everyStarted.push(worker);
    return worker;
  }
  const workers = await Promise.all(Array.from({ length: size }, start));
  const free = workers.slice(spared);
  const samples: number[][] = [];

  return {
    /** Hands `fault` the worker that has been left alone longest, and replaces it if it has ended. */
    async strike(fault: (worker: WorkerProcess) => Promise<unknown>) {
      const worker = await waitFor('a worker to be free', () => free.shift(), 300_000);
      const hasEnded = () => worker.child.exitCode !== null || worker.child.signalCode !== null;
      if (hasEnded()) throw new Error(`A worker ended by itself:\n${worker.output.stderr}`);
      await fault(worker);
      const next = hasEnded() ? await start() : worker;
      // Time to take up work, so that the next fault finds it busy.
      await sleep(500);
      free.push(next);
    },

    /** Workers that ended although no fault ended them. */
    crashes: () =>
      [...workers.slice(0, spared), ...free]
        .filter(({ child }) => child.exitCode !== null || child.signalCode !== null)
        .map(({ output }) => `a worker ended by itself: ${output.stderr}`),

    /** How often each error was logged. */
    errors() {
      const counts: Record<string, number> = {};
      for (const { output } of everyStarted) {
        for (const [line] of output.stdout.matchAll(/^\{"level":[56]0.*\}$/gm)) {
          const { msg, error = '' } = JSON.parse(line);
          const kind = `${msg}: ${error.replace(/\b[\da-f]*\d[\da-f]*\b/g, 'N').slice(0, 70)}`;
          counts[kind] = (counts[kind] ?? 0) + 1;
        }
      }
      return counts;
    },

    async sampleMemory(signal: AbortSignal) {
      while (spared > 0 && !signal.aborted) {
        samples.push(
          await workers[0].metrics('process_resident_memory_bytes', 'nodejs_heap_size_used_bytes'),
        );
        await sleep(SAMPLE_EVERY_MS, undefined, { signal }).catch(() => undefined);
      }
    },

    /** A spared worker's memory in each fifth of the run. The least heap is the nearest to what is live. */
    memory: () =>
      Array.from({ length: samples.length < STRETCHES ? 0 : STRETCHES }, (_, index) => {
        const stretch = samples.slice(
          ...[index, index + 1].map((edge) => (edge * samples.length) / STRETCHES),
        );
        return {
          medianResidentMiB: Math.round(median(stretch.map(([resident]) => resident)) / 2 ** 20),
          leastHeapMiB: Math.round(Math.min(...stretch.map(([, heap]) => heap)) / 2 ** 20),
        };
      }),
  };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

import type { ChildProcess } from 'node:child_process';
import type { Lab, Trial } from './lab.js';
import { cpuMs } from './processes.js';
import type { Row } from './report.js';
import { clock, figureOf, percentile, steadyRate } from './statistics.js';
import { createBatch, type Batch, type Webhook } from './workload.js';

const COMMANDS_SHOWN = 15;

/** Something that works through a backlog: our service, or a peer. */
export interface Contender {
  /** Set for ours, whose use of Redis --profile prints under this name. */
  profileName?: string;
  workers: readonly ChildProcess[];
  /** Stores the batch, and holds it back. */
  fill(batch: Batch): Promise<void>;
  release(): Promise<void>;
  /** Waits until the whole batch is done, and gives the time at which each event was. */
  finished(): Promise<number[]>;
}

export interface Drained {
  /** Per second, in the steady state. */
  rate: number;
  /** Per second, from the release to the last arrival. */
  overallRate: number;
  workerMicroseconds: number;
  redisMicroseconds: number;
}

async function printCommands({ redis }: Lab, name: string, count: number): Promise<void> {
  const lines = (await redis.client.info('commandstats')).match(/^cmdstat_.*usec_per_call=[\d.]+/gm) ?? [];
  const timeOf = (line: string): number => Number(/usec=(\d+)/.exec(line)?.[1]);
  const dearest = lines.toSorted((a, b) => timeOf(b) - timeOf(a)).slice(0, COMMANDS_SHOWN);
  console.log([`INFO commandstats over ${count} of ${name}, dearest first:`, ...dearest].join('\n  '));
}

export async function drain(
  lab: Lab,
  contender: Contender,
  batch: Batch,
  isWarmUp: boolean,
): Promise<Drained> {
  const { redis, receiver } = lab;
  const count = batch.notifications.length;
  await receiver.expect(batch.first, count);
  await contender.fill(batch);
  await redis.settled();
  await redis.client.config('RESETSTAT');

  const before = { worker: cpuMs(contender.workers), redis: cpuMs([redis.child]), at: clock() };
  await contender.release();
  const times = await contender.finished();
  const drained = {
    rate: steadyRate(times),
    overallRate: (count * 1000) / (percentile(times, 1) - before.at),
    workerMicroseconds: ((cpuMs(contender.workers) - before.worker) * 1000) / count,
    redisMicroseconds: ((cpuMs([redis.child]) - before.redis) * 1000) / count,
  };
  const { profileName } = contender;
  if (lab.profile !== undefined && profileName && !isWarmUp) await printCommands(lab, profileName, count);
  return drained;
}

export function draining(
  lab: Lab,
  contender: Contender,
  channels: readonly Webhook[],
  count: number,
  warmUpCount = count,
): Trial<Drained> {
  return (isWarmUp) =>
    drain(lab, contender, createBatch(channels, lab.scaled(isWarmUp ? warmUpCount : count)), isWarmUp);
}

export const ratesOf = (rounds: readonly Drained[] = []): number[] => rounds.map(({ rate }) => rate);

export function cpuRows(what: string, rounds: readonly Drained[] = []): Row[] {
  const worker = figureOf(rounds.map((round) => round.workerMicroseconds));
  const redis = figureOf(rounds.map((round) => round.redisMicroseconds));
  return [
    { measure: `worker CPU per ${what}`, unit: 'µs', ours: worker },
    { measure: `Redis CPU per ${what}`, unit: 'µs', ours: redis },
  ];
}

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { projectRoot } from '../../../test/support/processes.js';
import type { Lab } from '../../harness/lab.js';
import { compare, tableOf, type Row } from '../../harness/report.js';
import { clock, figureOf, median } from '../../harness/statistics.js';
import { callsOf, type Call, type Calls } from './calls.js';
import { buildFleet, type Fleet } from './fleet.js';

const SMALL = 4000;
const CALLS_PER_ROUND = 3;
const ENOUGH_MS = 40;
const WORST_SHOWN = 6;

const WAYS = ['library', 'HTTP', 'stream', 'inbox', 'command'] as const;
type Way = (typeof WAYS)[number];

async function runCommand({ environment }: Fleet, words: string, input?: object): Promise<void> {
  const running = promisify(execFile)(process.execPath, ['dist/cli/main.js', ...words.split(' ')], {
    cwd: projectRoot,
    env: environment,
  });
  running.child.stdin?.end(JSON.stringify(input));
  await running.catch((error: unknown) => {
    // It is right to find fault with a fleet whose receivers are down.
    if (words !== 'doctor' || running.child.exitCode !== 1) throw error;
  });
}

/** Gives nothing for a way that does not offer the operation. A message is done once the worker has accepted it. */
function workOf(lab: Lab, fleet: Fleet, way: Way, call: Call): (() => Promise<unknown>) | undefined {
  const { library, http, command, body, message } = call;
  const { client } = lab.redis;
  const stream = `${fleet.environment.NOTIFY_PREFIX ?? ''}:messages`;
  const [method = '', path = ''] = http?.split(' ') ?? [];

  async function request(): Promise<void> {
    const headers = { authorization: `Bearer ${fleet.environment.NOTIFY_ADMIN_TOKEN ?? ''}` };
    const init = { method, headers, body: body ? JSON.stringify(body) : null };
    const response = await fetch(fleet.adminUrl + path, init);
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} gave ${text}`);
  }
  async function addEntry(): Promise<void> {
    await client.xadd(stream, '*', 'data', JSON.stringify(message));
    while ((await client.xlen(stream)) > 0);
  }
  async function addJob(): Promise<void> {
    await fleet.inbox.add('message', message);
    while ((await fleet.inbox.getJobCountByTypes('waiting', 'active')) > 0);
  }

  return {
    library,
    HTTP: http === undefined ? undefined : request,
    stream: message && addEntry,
    inbox: message && addJob,
    command: command === undefined ? undefined : () => runCommand(fleet, command, body),
  }[way];
}

/** The median of a few calls, or of one that is slow. */
async function timeOf(lab: Lab, fleet: Fleet, way: Way, given: Calls[string]): Promise<number | undefined> {
  const durations: number[] = [];
  for (let spent = 0; durations.length < CALLS_PER_ROUND && spent < ENOUGH_MS;) {
    const work = workOf(lab, fleet, way, typeof given === 'function' ? await given() : given);
    if (work === undefined) return undefined;
    const start = clock();
    await work();
    durations.push(clock() - start);
    spent += clock() - start;
  }
  return median(durations);
}

interface Timed {
  name: string;
  way: Way;
  large: number[];
  small: number[];
}

async function timeAll(lab: Lab, large: Fleet, small: Fleet): Promise<Timed[]> {
  const [onLarge, onSmall] = [callsOf(large), callsOf(small)];
  const all: Timed[] = [];
  const commandTimes = new Map<string, number>();

  /** There a command takes little more than its start, so the first of each kind stands for the rest. */
  async function timeOnSmall(way: Way, given: Calls[string] = {}): Promise<number> {
    if (way !== 'command') return (await timeOf(lab, small, way, given)) ?? NaN;
    const call = typeof given === 'function' ? await given() : given;
    const kind = call.command?.split(' ')[0] ?? '';
    const ms = commandTimes.get(kind) ?? (await timeOf(lab, small, way, call)) ?? NaN;
    commandTimes.set(kind, ms);
    return ms;
  }

  for (const way of WAYS) {
    for (const [name, call] of Object.entries(onLarge)) {
      const timed: Timed = { name, way, large: [], small: [] };
      // A command is a new process, which has nothing to warm up, and is slow enough to be run once.
      const [first, end] = way === 'command' ? [0, 1] : [-1, lab.rounds];
      for (let round = first; round < end; round++) {
        const largeMs = await timeOf(lab, large, way, call);
        if (largeMs === undefined) break;
        const smallMs = await timeOnSmall(way, onSmall[name]);
        if (round < 0) continue;
        timed.large.push(largeMs);
        timed.small.push(smallMs);
      }
      if (timed.large.length > 0) all.push(timed);
    }
  }
  for (const { inbox, notifier } of [large, small]) {
    const { items } = await notifier.notices.list({ limit: 500 });
    if ((await inbox.getFailedCount()) > 0 || items.some(({ type }) => type.startsWith('message.')))
      throw new Error('A message was refused.');
  }
  return all;
}

const ratioOf = ({ large, small }: Timed): number => median(large) / median(small);
const titleOf = ({ name, way }: Timed): string => `${name} (${way}), 100,000 against 4,000`;
const rowOf = (timed: Timed): Row => compare(titleOf(timed), 'ms', timed.large, timed.small);

/** Times every operation, and reports those that grow most with the fleet. --profile prints them all. */
export async function operations(lab: Lab): Promise<Row[]> {
  const small = await buildFleet(lab, SMALL);
  const large = await buildFleet(lab, Math.max(lab.scaled(100_000), 2 * SMALL));
  await lab.redis.settled();
  const all = await timeAll(lab, large, small);
  if (lab.profile !== undefined) console.log(tableOf(all.map(rowOf)));

  const worst = all
    .toSorted((left, right) => ratioOf(right) - ratioOf(left))
    .filter((timed, _, sorted) => sorted.find(({ name }) => name === timed.name) === timed);
  const typical = WAYS.map((way) => {
    const some = all.filter((timed) => timed.way === way);
    const middleOf = (side: 'large' | 'small'): number[] => [
      median(some.map((timed) => median(timed[side]))),
    ];
    const measure = `the median of ${some.length} operations (${way}), 100,000 against 4,000`;
    return compare(measure, 'ms', middleOf('large'), middleOf('small'));
  });
  const starts: number[] = [];
  while (starts.length < lab.rounds)
    starts.push((await timeOf(lab, small, 'command', { command: '--version' })) ?? NaN);
  return [
    ...typical,
    ...worst.slice(0, WORST_SHOWN).map(rowOf),
    { measure: "the command's start, up to --version", unit: 'ms', ours: figureOf(starts) },
  ];
}

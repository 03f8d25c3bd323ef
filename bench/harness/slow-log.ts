import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import type { Redis } from 'ioredis';
import { z } from 'zod';
import { readScript } from '../../src/redis/lua-source.js';
import type { Row } from './report.js';
import { figureOf, median } from './statistics.js';

const LOGGED_FROM_MS = 2;
const SCRIPT_FILE = /\/lua(\/[\w-]+)\.lua$/;

/** Its time includes any wait for a core. */
export interface SlowCommand {
  name: string;
  ms: number;
}

export interface SlowLog {
  /** What has been logged since the last call. */
  take(): Promise<SlowCommand[]>;
  /** What has been logged since Redis started. */
  all(): Promise<SlowCommand[]>;
}

const entriesSchema = z.array(
  z.tuple([z.number(), z.number(), z.number(), z.array(z.string())], z.unknown()),
);

const scriptsByDigest = new Map(
  readdirSync(new URL('../../src', import.meta.url), { recursive: true, encoding: 'utf8' })
    .filter((path) => SCRIPT_FILE.test(path))
    .map((path) => path.replace(SCRIPT_FILE, '$1'))
    .map((name) => [createHash('sha1').update(readScript(name)).digest('hex'), name]),
);

export async function watchSlowLog(client: Redis): Promise<SlowLog> {
  await client.config('SET', 'slowlog-log-slower-than', LOGGED_FROM_MS * 1000, 'slowlog-max-len', 1e6);
  let all: SlowCommand[] = [];

  async function take(): Promise<SlowCommand[]> {
    const [entries] = await Promise.all([client.slowlog('GET', -1), client.slowlog('RESET')]);
    const taken = entriesSchema
      .parse(entries)
      .map(([, , microseconds, [command = '', digest = '']]) => ({
        name: scriptsByDigest.get(digest) ?? command.toUpperCase(),
        ms: microseconds / 1000,
      }))
      .filter(({ name }) => name !== 'SLOWLOG');
    all = all.concat(taken);
    return taken;
  }

  return { take, all: () => take().then(() => all) };
}

export function longestOf(commands: readonly SlowCommand[]): SlowCommand {
  const unlogged = { name: 'none took so long', ms: LOGGED_FROM_MS };
  return commands.reduce((longest, command) => (command.ms > longest.ms ? command : longest), unlogged);
}

export function longestRow(what: string, commands: readonly SlowCommand[]): Row {
  const { name, ms } = longestOf(commands);
  const measure = `longest Redis command, ${what} (${name})`;
  return { measure, unit: 'ms', ours: figureOf([ms]), target: ['under', 25] };
}

/** A command that does too much has a high median, while one that waited for a core has only a high peak. */
export function describeSlowLog(commands: readonly SlowCommand[]): string[] {
  return [...new Set(commands.map(({ name }) => name))].map((name) => {
    const times = commands.filter((command) => command.name === name).map(({ ms }) => ms);
    const peak = times.reduce((most, ms) => Math.max(most, ms));
    return `${name}: ${times.length} took over ${LOGGED_FROM_MS} ms, with a median of ${median(times).toFixed(1)} and a peak of ${peak.toFixed(1)}`;
  });
}

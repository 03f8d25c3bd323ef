import { mkdirSync } from 'node:fs';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../src/base/errors.js';
import { settingVariables } from '../src/base/settings.js';
import { runScenario, type Options, type Scenario } from './harness/lab.js';
import { describeMachine } from './harness/machine.js';
import { tableOf, type Row } from './harness/report.js';
import { describeSlowLog, longestOf, longestRow, type SlowCommand } from './harness/slow-log.js';
import { deletedWebhooks, deletedWebhooksInFull } from './scenarios/ban.js';
import { slowCommands } from './scenarios/blocking.js';
import { bulk } from './scenarios/bulk.js';
import { consolePages } from './scenarios/console.js';
import { hundredHung, oneChannel, thousandHung } from './scenarios/channels.js';
import { digests } from './scenarios/digests.js';
import { enqueue, inbox, latency } from './scenarios/intake.js';
import { listing } from './scenarios/listing.js';
import { memory, storage } from './scenarios/memory.js';
import { operations } from './scenarios/operations/operations.js';
import {
  distinctDefinitions,
  openIncidents,
  reportsById,
  reportsWithDefinitions,
  topOfTheMinute,
} from './scenarios/reports.js';
import { search } from './scenarios/search.js';
import { busyTenant, hungTenants, manyTenants, oneHost, slowHost, slowTenant } from './scenarios/tenants.js';
import { alertmanager, backlog, core, hosts, idleWorker, workers } from './scenarios/throughput.js';

const scenarios: Record<string, Scenario> = {
  core,
  alertmanager,
  idle: idleWorker,
  workers,
  hosts,
  latency,
  enqueue,
  inbox,
  reports: reportsById,
  definitions: reportsWithDefinitions,
  'distinct-definitions': distinctDefinitions,
  minute: topOfTheMinute,
  incidents: openIncidents,
  storage,
  memory,
  backlog,
  'hung-100': hundredHung,
  'hung-1000': thousandHung,
  'one-channel': oneChannel,
  'slow-host': slowHost,
  'slow-tenant': slowTenant,
  'busy-tenant': busyTenant,
  'hung-tenants': hungTenants,
  'one-host': oneHost,
  tenants: manyTenants,
  ban: deletedWebhooks,
  'ban-in-full': deletedWebhooksInFull,
  digests,
  listing,
  operations,
  bulk,
  console: consolePages,
  search,
  'slow-log': slowCommands,
};

function numberThat(isValid: (value: number) => boolean, expected: string): (text: string) => number {
  return (text) => {
    if (isValid(Number(text))) return Number(text);
    throw new InvalidArgumentError(`It must be ${expected}.`);
  };
}

const parseRounds = numberThat(
  (rounds) => Number.isInteger(rounds) && rounds >= 1,
  'a whole number, 1 or more',
);
const parseScale = numberThat((scale) => scale >= 0.01 && scale <= 1, 'from 0.01 to 1');

const command = new Command('npm run bench --')
  .description('Measures the service beside its peers. Needs Linux and redis-server.')
  .addArgument(
    new Argument('[scenarios...]', 'all but the long *-in-full, unless some are named').choices(
      Object.keys(scenarios),
    ),
  )
  .option('--rounds <count>', 'measured rounds, after the warm-up', parseRounds, 3)
  .option('--scale <share>', 'shrinks every count, for a trial run', parseScale, 1)
  .option(
    '--profile <folder>',
    "saves our workers' CPU profiles, and prints Redis's commandstats and slow log",
    (folder) => resolve(folder),
  )
  .parse();
const options = command.opts<Options>();

if (process.platform !== 'linux')
  command.error('The benchmark needs Linux: it reads CPU and memory in /proc.');
if (options.profile !== undefined) mkdirSync(options.profile, { recursive: true });
// The library would take a real deployment's settings from the shell.
for (const name of settingVariables) Reflect.deleteProperty(process.env, name);
// By way of exit, on which the processes and folders are removed.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

const rows: Row[] = [];
const longest: SlowCommand[] = [];
for (const [name, scenario] of Object.entries(scenarios)) {
  if (command.args.length > 0 ? !command.args.includes(name) : name.endsWith('-in-full')) continue;
  console.log(`Running ${name}`);
  const start = performance.now();
  try {
    const result = await runScenario(name, scenario, options);
    const command = longestOf(result.slowCommands);
    rows.push(...result.rows);
    longest.push({ ...command, name: `${command.name}, in ${name}` });
    console.log(tableOf([...result.rows, longestRow(`in ${name}`, result.slowCommands)]));
    if (options.profile !== undefined) console.log(describeSlowLog(result.slowCommands).join('\n'));
    console.log(`Took ${Math.round((performance.now() - start) / 1000)} s\n`);
  } catch (error) {
    console.error(`  failed: ${messageOf(error)}`);
    rows.push({ measure: name, absence: 'FAILED' });
    process.exitCode = 1;
  }
}
rows.push(longestRow('in any scenario', longest));

console.log(describeMachine());
console.log(`Rounds: ${options.rounds}. In brackets are the least and the most that a round gave.`);
if (options.scale < 1)
  console.log(`A trial at ${options.scale} of every count: these figures prove nothing.`);
if (options.profile !== undefined)
  console.log(`Profiled, which slows our side alone: see ${options.profile}`);
console.log(`\n${tableOf(rows)}`);

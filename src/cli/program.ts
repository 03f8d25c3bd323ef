import { CommanderError, type Command } from 'commander';
import { readVersion } from '../base/version.js';
import { admin } from './commands/admin.js';
import { channels } from './commands/channels.js';
import { deliveries } from './commands/deliveries.js';
import { dev } from './commands/dev.js';
import { doctor } from './commands/doctor.js';
import { enqueue } from './commands/enqueue.js';
import { incidents } from './commands/incidents.js';
import { jobs } from './commands/jobs.js';
import { keys } from './commands/keys.js';
import { notices } from './commands/notices.js';
import { overview } from './commands/overview.js';
import { queues } from './commands/queues.js';
import { tenants } from './commands/tenants.js';
import { totals } from './commands/totals.js';
import { worker } from './commands/worker.js';
import { defineCommand, single } from './define.js';
import { exitCodeOf, MISUSED, printFailure, wrongUsage } from './output/failure.js';
import { write } from './output/print.js';

/** Commands that are added ready-made inherit nothing. */
function configure(command: Command): Command {
  command.commands.forEach(configure);
  return command
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined });
}

function createProgram(): Command {
  const program = defineCommand('cronengine-notify', 'Tells people when their cron jobs fail or recover.', [
    '$0 dev',
    '$0 worker --settings .env',
    '$0 enqueue examples/messages/event.json',
    '$0 deliveries list --job 7 --since 2h',
    '$0 help channels',
  ])
    .version(readVersion())
    .addOption(single('--settings <file>', 'read settings from a .env file; the environment wins'))
    .addHelpText('after', '\nExit codes: 0 done, 1 failed or refused, 2 wrong usage or settings.');
  for (const command of [
    worker,
    admin,
    dev,
    enqueue,
    channels,
    deliveries,
    incidents,
    jobs,
    notices,
    tenants,
    queues,
    overview,
    totals,
    keys,
    doctor,
  ]) {
    program.addCommand(command);
  }
  return configure(program);
}

/** Commander repeats an unknown word whole, as in `--secret=…`, so only its leading name is kept. */
function describeMisuse({ message }: CommanderError): string {
  const text = message
    .replace(/^error: /, '')
    .replace(/^(unknown \w+ '[\w-]{0,24})(?![\w-]{0,24}')[^]*'/, "$1…'");
  return `${text.replace(/\.$/, '')}. See --help.`;
}

async function reportFailure(error: unknown, isJson: boolean): Promise<number> {
  if (!(error instanceof CommanderError)) {
    await printFailure(error, isJson);
    return exitCodeOf(error);
  }
  if (error.exitCode === 0) return 0;
  // With no subcommand, commander has printed the help.
  if (error.code !== 'commander.help') await printFailure(wrongUsage(describeMisuse(error)), isJson);
  return MISUSED;
}

/** Gives the exit code, once all output is written. */
export async function runProgram(commandLine: string[]): Promise<number> {
  try {
    await createProgram().parseAsync(commandLine);
  } catch (error) {
    process.exitCode = await reportFailure(error, commandLine.includes('--json'));
  }
  await Promise.allSettled([write(''), write('', process.stderr)]);
  return Number(process.exitCode ?? 0);
}

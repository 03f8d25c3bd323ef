import { Command, Option } from 'commander';
import type { Context } from '../operations/context.js';
import type { Notifier, ScopedNotifier } from '../operations/notifier.js';
import { loadSettings, type Environment } from '../base/settings.js';
import { startTracing } from '../base/tracing/start.js';
import { readEnvironment } from './environment.js';
import { wrongUsage } from './output/failure.js';
import { endOnSignal } from './signals.js';

function withExamples(command: Command, examples: readonly string[]): Command {
  const lines = examples.map((example) => `  ${example.replace('$0', 'cronengine-notify')}`);
  return command.addHelpText('after', ['', 'Examples:', ...lines].join('\n'));
}

/** In an example, `$0` stands for the program. */
export function defineCommand(name: string, description: string, examples: readonly string[]): Command {
  return withExamples(new Command(name).description(description), examples);
}

/** A command that prints a result and ends. */
export function defineTask(name: string, description: string, examples: readonly string[]): Command {
  return defineCommand(name, description, examples)
    .option('--json', 'print one JSON document, also for an error')
    .hook('preAction', endOnSignal);
}

/** An option that is refused when given twice, where commander would drop the first value. */
export function single(flags: string, description: string, read = (value: string) => value): Option {
  const option = new Option(flags, description);
  return option.argParser((value, previous: string | undefined) => {
    if (previous !== undefined) throw wrongUsage(`--${option.name()} can be given only once.`);
    return read(value);
  });
}

export function environmentOf(command: Command): Promise<Environment> {
  return readEnvironment(command.optsWithGlobals<{ settings?: string }>().settings);
}

/** Lets a command, and those under it, be run for one tenant. */
export function takingTenant(command: Command): Command {
  return command.addOption(single('--tenant <id>', 'act within this tenant alone'));
}

/** As `withNotifier`, within the tenant that the command line names, if it names one. */
export function withScope<Result>(
  command: Command,
  work: (notifier: ScopedNotifier) => Promise<Result>,
): Promise<Result> {
  const { tenant } = command.optsWithGlobals<{ tenant?: string }>();
  return withNotifier(command, (notifier) => work(tenant === undefined ? notifier : notifier.tenant(tenant)));
}

export async function withNotifier<Result>(
  command: Command,
  work: (notifier: Notifier, context: Context) => Promise<Result>,
): Promise<Result> {
  const settings = loadSettings(await environmentOf(command));
  const [{ openContext }, { notifierOn }] = await Promise.all([
    import('../operations/context.js'),
    import('../operations/notifier.js'),
  ]);
  const context = openContext(settings, await startTracing());
  try {
    return await work(notifierOn(context), context);
  } finally {
    await context.close();
  }
}

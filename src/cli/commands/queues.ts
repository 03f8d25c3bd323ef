import type { Command } from 'commander';
import type { Queue } from '../../operations/queues.js';
import { defineCommand, defineTask, withNotifier } from '../define.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { table } from '../output/table.js';

export function describeQueues(all: Queue[]): string[] {
  const rows = all.map(({ name, paused, backlog, oldest_waiting_seconds, failed }) => [
    name,
    paused ? 'paused' : 'running',
    backlog,
    `${Math.round(oldest_waiting_seconds)} s`,
    failed,
  ]);
  return table([['QUEUE', 'STATE', 'BACKLOG', 'OLDEST', 'FAILED'], ...rows]);
}

const list = defineTask('list', 'show both queues', ['$0 queues list']).action(
  async (options: OutputOptions) => {
    await printResult(
      options,
      await withNotifier(list, (notifier) => notifier.queues.list()),
      describeQueues,
    );
  },
);

function change(action: 'pause' | 'resume', description: string): Command {
  return defineTask(action, description, [`$0 queues ${action} deliveries`])
    .argument('<name>', 'deliveries, or inbox, which includes the stream')
    .action(async (name: string, options: OutputOptions, command: Command) => {
      const queue = await withNotifier(command, (notifier) => notifier.queues[action](name));
      await printResult(options, queue, () => describeQueues([queue]));
    });
}

export const queues = defineCommand('queues', 'pause and resume the work of all workers', [
  '$0 queues list',
  '$0 queues pause deliveries',
])
  .addCommand(list)
  .addCommand(change('pause', 'stop work on a queue; messages are still taken, and kept'))
  .addCommand(change('resume', 'let work on a paused queue go on'));

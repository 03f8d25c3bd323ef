import type { Command } from 'commander';
import { counted } from '../../base/text.js';
import type { CancelSummary, ReplayedDelivery, ReplaySummary } from '../../operations/deliveries.js';
import type { ReplayFilter } from '../../operations/requests.js';
import { defineTask, single, withScope } from '../define.js';
import { filters } from '../filters.js';
import { wrongUsage } from '../output/failure.js';
import { printResult, showProgress, type OutputOptions } from '../output/print.js';
import { describeDelivery } from '../output/views.js';

type BulkOptions = OutputOptions & ReplayFilter & { all?: true; dryRun?: true };

function describeReplayed({ id, warning }: ReplayedDelivery, isDryRun: boolean): string[] {
  return [
    isDryRun
      ? `Would replay ${id}.`
      : `Replaying ${id}. For the outcome, run: cronengine-notify deliveries show ${id}`,
    ...(warning === null ? [] : [`Warning: ${warning}`]),
  ];
}

function describeSummary({ replayed, superseded, dry_run }: ReplaySummary): string {
  const [replay, skip] = dry_run ? ['Would replay', 'skip'] : ['Replayed', 'skipped'];
  return `${replay} ${counted(replayed, 'delivery', 'deliveries')}, and ${skip} ${superseded} as superseded.`;
}

function describeCancelled({ cancelled, in_flight, dry_run }: CancelSummary): string {
  const rest = in_flight > 0 ? ` Another ${in_flight} may still arrive, and will not be tried again.` : '';
  return `${dry_run ? 'Would cancel' : 'Cancelled'} ${counted(cancelled, 'delivery', 'deliveries')}.${rest}`;
}

function takingFilters(command: Command, state: string): Command {
  return command
    .argument('[id]', "one delivery's id, in place of filters")
    .addOption(filters.channel())
    .addOption(filters.job())
    .addOption(
      single(
        '--reason <code>',
        'only those that last failed for this reason, such as http_status or timeout',
      ),
    )
    .addOption(filters.since())
    .addOption(filters.until())
    .option('--all', `every ${state} delivery, when no filter is given`)
    .option('--dry-run', 'count them, and change nothing');
}

function checkUsage(id: string | undefined, filter: object, all: boolean | undefined): void {
  const isMany = all ?? Object.keys(filter).length > 0;
  if (id !== undefined && isMany) throw wrongUsage('An id cannot be combined with filters or --all.');
  if (id === undefined && !isMany)
    throw wrongUsage("Give a delivery's id, a filter such as --channel, or --all.");
}

export const replay = defineTask(
  'replay',
  'send one delivery again, or the failed ones that match, oldest first',
  [
    '$0 deliveries replay d6576b0a1c2d3e',
    '$0 deliveries replay --channel 12 --since 2h --dry-run',
    '$0 deliveries replay --reason timeout',
  ],
);
takingFilters(replay, 'failed').action(
  async (id: string | undefined, { json, all, dryRun, ...filter }: BulkOptions) => {
    checkUsage(id, filter, all);
    if (id !== undefined)
      return printResult(
        { json },
        await withScope(replay, ({ deliveries }) => deliveries.replay(id, { dry_run: dryRun === true })),
        (replayed) => describeReplayed(replayed, dryRun === true),
      );
    const summary = await withScope(replay, ({ deliveries }) =>
      deliveries.replayMany({ ...filter, dry_run: dryRun === true }, (soFar) => {
        showProgress(describeSummary(soFar));
      }),
    );
    return printResult({ json }, summary, () => [describeSummary(summary)]);
  },
);

export const cancel = defineTask(
  'cancel',
  'fail one pending delivery, or those that match; they can be replayed later',
  ['$0 deliveries cancel d6576b0a1c2d3e', '$0 deliveries cancel --since 30m --dry-run'],
);
takingFilters(cancel, 'pending').action(
  async (id: string | undefined, { json, all, dryRun, ...filter }: BulkOptions) => {
    checkUsage(id, filter, all);
    if (id !== undefined && dryRun) throw wrongUsage('An id cannot be combined with --dry-run.');
    if (id !== undefined)
      return printResult(
        { json },
        await withScope(cancel, ({ deliveries }) => deliveries.cancel(id)),
        describeDelivery,
      );
    const summary = await withScope(cancel, ({ deliveries }) =>
      deliveries.cancelMany({ ...filter, dry_run: dryRun === true }, (soFar) => {
        showProgress(describeCancelled(soFar));
      }),
    );
    return printResult({ json }, summary, () => [describeCancelled(summary)]);
  },
);

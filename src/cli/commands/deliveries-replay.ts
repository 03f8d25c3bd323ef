import type { ReplayedDelivery, ReplaySummary } from '../../operations/deliveries.js';
import type { ReplayFilter } from '../../operations/requests.js';
import { defineTask, single, withScope } from '../define.js';
import { filters } from '../filters.js';
import { wrongUsage } from '../output/failure.js';
import { printResult, showProgress, type OutputOptions } from '../output/print.js';
import { counted } from '../output/text.js';

type ReplayOptions = OutputOptions & ReplayFilter & { all?: true; dryRun?: true };

function describeReplayed({ id, warning }: ReplayedDelivery): string[] {
  return [
    `Replaying ${id}. For the outcome, run: cronengine-notify deliveries show ${id}`,
    ...(warning === null ? [] : [`Warning: ${warning}`]),
  ];
}

function describeSummary({ replayed, superseded, dry_run }: ReplaySummary): string {
  const [replay, skip] = dry_run ? ['Would replay', 'skip'] : ['Replayed', 'skipped'];
  return `${replay} ${counted(replayed, 'delivery', 'deliveries')}, and ${skip} ${superseded} as superseded.`;
}

export const replay = defineTask(
  'replay',
  'send one delivery again, or the failed ones that match, oldest first',
  [
    '$0 deliveries replay d6576b0a1c2d3e',
    '$0 deliveries replay --channel 12 --since 2h --dry-run',
    '$0 deliveries replay --reason timeout',
  ],
)
  .argument('[id]', "one delivery's id, in place of filters")
  .addOption(filters.channel())
  .addOption(filters.job())
  .addOption(
    single('--reason <code>', 'only those that failed for this reason, such as http_status or timeout'),
  )
  .addOption(filters.since())
  .addOption(filters.until())
  .option('--all', 'every failed delivery, when no filter is given')
  .option('--dry-run', 'count them, and send nothing')
  .action(async (id: string | undefined, { json, all, dryRun, ...filter }: ReplayOptions) => {
    const isMany = all ?? Object.keys(filter).length > 0;
    if (id !== undefined) {
      if (isMany || dryRun) throw wrongUsage('An id cannot be combined with filters, --all or --dry-run.');
      return printResult(
        { json },
        await withScope(replay, ({ deliveries }) => deliveries.replay(id)),
        describeReplayed,
      );
    }
    if (!isMany) throw wrongUsage("Give a delivery's id, a filter such as --channel, or --all.");
    const summary = await withScope(replay, ({ deliveries }) =>
      deliveries.replayMany({ ...filter, dry_run: dryRun === true }, (soFar) => {
        showProgress(describeSummary(soFar));
      }),
    );
    return printResult({ json }, summary, () => [describeSummary(summary)]);
  });

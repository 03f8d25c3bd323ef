import type { Overview } from '../../operations/overview.js';
import { defineTask, withNotifier } from '../define.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { fields, table } from '../output/table.js';
import { describeTime, totalsFields } from '../output/views.js';
import { describeQueues } from './queues.js';

function describeOverview(found: Overview): string[] {
  const { oldest_pending: oldest, recent } = found;
  const total = (ending: 'delivered' | 'failed'): number =>
    recent.reduce((sum, each) => sum + each[ending], 0);
  const waits = Object.entries(found.waiting)
    .filter(([, { count }]) => count > 0)
    .map(([reason, { count, longest_seconds }]) => [reason, count, `${Math.round(longest_seconds)} s`]);
  const heading = ['WAITING FOR', found.estimated ? 'ABOUT' : 'COUNT', 'LONGEST'];
  return [
    ...fields({
      Workers: found.workers,
      Pending: `${found.pending} (${found.in_flight} in flight)`,
      Oldest: oldest && `${oldest.id}, since ${describeTime(oldest.since)}`,
      'Last hour': `${total('delivered')} delivered, ${total('failed')} failed`,
      'Last report': found.last_report_at === null ? 'never' : describeTime(found.last_report_at),
      ...totalsFields(found),
    }),
    '',
    ...describeQueues(found.queues),
    ...(waits.length === 0 ? [] : ['', ...table([heading, ...waits])]),
  ];
}

export const overview = defineTask('overview', 'show what waits and why, and what went out lately', [
  '$0 overview',
]).action(async (options: OutputOptions) => {
  await printResult(
    options,
    await withNotifier(overview, (notifier) => notifier.overview()),
    describeOverview,
  );
});

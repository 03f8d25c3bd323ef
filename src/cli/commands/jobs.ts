import { shorten } from '../../base/text.js';
import type { JobQuery } from '../../operations/requests.js';
import type { Job } from '../../store/jobs/jobs.js';
import { defineCommand, defineTask, single, takingTenant, withScope } from '../define.js';
import { filters } from '../filters.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { fields } from '../output/table.js';
import { describePage, describeReason, describeTime } from '../output/views.js';

function describeJob({
  id,
  tenant,
  name,
  status,
  last_run: run,
  last_refusal: refusal,
  ...job
}: Job): string[] {
  return fields({
    Job: `${id} (${name ?? 'name unknown'})`,
    Tenant: tenant,
    Status: status,
    'Last run': run && `${run.id} ${run.success ? 'succeeded' : 'failed'}, fired at ${run.fired_at}`,
    'Last failure': job.last_failure_at,
    'Muted until': job.muted_until ?? undefined,
    'Last refusal': refusal
      ? `${describeTime(refusal.at)}: ${describeReason(refusal.reason) ?? ''}`
      : undefined,
  });
}

const list = defineTask('list', 'list the cron jobs that are known', ['$0 jobs list --name invoice'])
  .addOption(single('--name <text>', 'only those with this in their name, in any letter case'))
  .addOption(filters.limit())
  .addOption(filters.cursor())
  .action(async ({ json, ...query }: OutputOptions & JobQuery) => {
    const page = await withScope(list, (notifier) => notifier.jobs.list(query));
    await printResult({ json }, page, () =>
      describePage(page, 'jobs', {
        JOB: ({ id }) => id,
        NAME: ({ name }) => name && shorten(name, 40),
        STATUS: ({ status }) => status,
        'LAST RUN': ({ last_run }) => last_run?.fired_at,
        'MUTED UNTIL': ({ muted_until }) => muted_until,
      }),
    );
  });

const show = defineTask('show', 'show what a cron job last reported', ['$0 jobs show 7'])
  .argument('<job>', "the cron job's id")
  .action(async (id: string, options: OutputOptions) => {
    await printResult(options, await withScope(show, (notifier) => notifier.jobs.get(id)), describeJob);
  });

export const jobs = defineCommand('jobs', 'find a cron job, and see what it last reported', [
  '$0 jobs list --name invoice',
  '$0 jobs show 7',
]);
for (const command of [list, show]) jobs.addCommand(command);
takingTenant(jobs);

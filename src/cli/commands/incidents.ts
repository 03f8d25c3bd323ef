import type { Incident } from '../../store/incidents/incidents.js';
import type { IncidentQuery } from '../../operations/requests.js';
import { shorten } from '../../base/text.js';
import { defineCommand, defineTask, takingTenant, withScope } from '../define.js';
import { filters } from '../filters.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { fields } from '../output/table.js';
import { describePage } from '../output/views.js';

function channelsOf({ channels }: Incident, isTold: boolean): string | undefined {
  const ids = channels.filter(({ told }) => told === isTold).map(({ channel_id }) => channel_id);
  return ids.length === 0 ? undefined : ids.join(', ');
}

function underThreshold({ rules, failures_in_a_row: row }: Incident): string | undefined {
  const under = rules.flatMap(({ channel_id, threshold }) =>
    threshold ? `${channel_id} (${row} of ${threshold})` : [],
  );
  return under.length === 0 ? undefined : under.join(', ');
}

const list = defineTask('list', 'list the cron jobs that are down, newest first', [
  '$0 incidents list --untold',
])
  .option('--untold', 'only those whose alert has reached no channel')
  .addOption(filters.limit())
  .addOption(filters.cursor())
  .action(async ({ json, ...query }: OutputOptions & IncidentQuery) => {
    const page = await withScope(list, (notifier) => notifier.incidents.list(query));
    await printResult({ json }, page, () =>
      describePage(page, 'incidents', {
        JOB: ({ job_id, job_name }) => `${job_id} ${shorten(job_name ?? '', 24)}`,
        SINCE: ({ started_at }) => started_at,
        FAILURES: ({ failures }) => failures,
        TOLD: ({ channels }) => `${channels.filter(({ told }) => told).length} of ${channels.length}`,
        'NOT TOLD': (incident) => channelsOf(incident, false),
      }),
    );
  });

const show = defineTask('show', "show a cron job's open incident, and who was told", ['$0 incidents show 7'])
  .argument('<job>', "the cron job's id")
  .action(async (job: string, options: OutputOptions) => {
    await printResult(options, await withScope(show, (notifier) => notifier.incidents.get(job)), (incident) =>
      fields({
        Job: `${incident.job_id} (${shorten(incident.job_name ?? 'name unknown', 200)})`,
        Tenant: incident.tenant,
        Since: incident.started_at,
        Failures: incident.failures,
        Told: channelsOf(incident, true) ?? 'nobody',
        'Not told': channelsOf(incident, false),
        'Under threshold': underThreshold(incident),
      }),
    );
  });

const close = defineTask(
  'close',
  "end a cron job's incident, cancel its unsent alerts and resolve its pagers",
  ['$0 incidents close 7'],
)
  .argument('<job>', "the cron job's id")
  .action(async (job: string, options: OutputOptions) => {
    await withScope(close, (notifier) => notifier.incidents.close(job));
    await printResult(options, { job_id: Number(job), closed: true }, ({ job_id }) => [
      `Closed the incident of job ${job_id}.`,
    ]);
  });

export const incidents = defineCommand('incidents', 'see what is down and who was told', [
  '$0 incidents list',
  '$0 incidents show 7',
]);
for (const command of [list, show, close]) incidents.addCommand(command);
takingTenant(incidents);

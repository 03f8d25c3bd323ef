import type { Job } from '../../../store/jobs/jobs.js';
import { stackedMoment } from '../format.js';
import { html } from '../html.js';
import { card, heading } from '../parts/blocks.js';
import { FIELDS, filters, NAME_FIELD } from '../parts/controls.js';
import { jobBadges } from '../parts/jobs.js';
import { jobLink } from '../parts/links.js';
import { withResults } from '../parts/lists.js';
import { pager, table } from '../parts/table.js';
import { tenantColumn } from '../parts/tenants.js';
import { within, type Answer, type Visit } from '../visit.js';

const path = '/jobs';
const known = ['tenant', 'name', 'cursor'];

export function jobsPage(visit: Visit): Promise<Answer> {
  const { notifier, query } = visit;
  const body = [
    heading({ title: 'Cron jobs', lead: 'Those that were reported in the last 35 days, tenant by tenant.' }),
    filters(path, query, [FIELDS.tenant, NAME_FIELD]),
  ];
  return withResults(visit, { path, known, title: 'Cron jobs', section: 'Jobs', body }, async () => {
    const listed = await within(notifier, query.tenant).jobs.list({ name: query.name, cursor: query.cursor });
    const rows = table<Job>(
      listed.items,
      [
        {
          title: 'Cron job',
          kind: 'prose',
          cell: ({ tenant, id, name }) => html`${jobLink(tenant, id, name, 80)} <small>job ${id}</small>`,
        },
        tenantColumn(listed.items),
        { title: 'Status', kind: 'tight', cell: jobBadges },
        {
          title: 'Latest run',
          kind: 'tight',
          cell: ({ last_run: run }) => (run ? stackedMoment(run.fired_at) : 'None'),
        },
      ],
      'No cron job that has been reported matches.',
    );
    return [card(rows), pager(path, query, listed)];
  });
}

import type { Incident } from '../../../store/incidents/incidents.js';
import { counted, number, stackedMoment } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { badge } from './blocks.js';
import { jobLink } from './links.js';
import { table } from './table.js';
import { tenantColumn } from './tenants.js';

function whoWasTold({ rules }: Incident): Content {
  const channels = rules.filter(({ status }) => status === 'told' || status === 'not_told');
  if (!channels.some(({ status, alert_id }) => status === 'told' || alert_id !== undefined)) {
    const isUnder = rules.some(({ status }) => status === 'under_threshold');
    const why = isUnder ? "No channel's threshold has been reached." : 'No channel wants its alerts.';
    return html`<span class="quiet">${channels.length > 0 ? 'No alert has been sent.' : why}</span>`;
  }
  const told = channels.filter(({ status }) => status === 'told').length;
  const [all, share] = [told === channels.length, `${told} of ${counted(channels.length, 'channel')}`];
  const mark = told === 0 || all ? badge(all ? 'told' : 'not told') : badge('partly told', 'warning');
  return html`${mark} ${share}`;
}

export function incidentTable(items: Incident[], whenEmpty: Content, known?: 'tenant'): Html {
  return table<Incident>(
    items,
    [
      {
        title: 'Cron job',
        cell: ({ tenant, job_id, job_name, failures_in_a_row: row }) =>
          html`${jobLink(tenant, job_id, job_name)} <small>job ${job_id}${row === 0 && ', up again'}</small>`,
      },
      tenantColumn(items, known === undefined),
      { title: 'Who knows', cell: whoWasTold },
      { title: 'Failures', kind: 'number', cell: ({ failures }) => number(failures) },
      { title: 'Began', kind: 'tight', cell: ({ started_at }) => stackedMoment(started_at) },
    ],
    whenEmpty,
  );
}

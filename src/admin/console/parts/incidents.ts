import type { Incident } from '../../../store/incidents/incidents.js';
import { counted, number, stackedMoment } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { badge } from './blocks.js';
import { jobLink } from './links.js';
import { tenantColumn } from './lists.js';
import { table } from './table.js';

function whoWasTold({ channels }: Incident): Content {
  if (channels.length === 0) return html`<span class="quiet">No channel's threshold has been reached.</span>`;
  const told = channels.filter((channel) => channel.told).length;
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
        cell: ({ tenant, job_id, job_name }) =>
          html`${jobLink(tenant, job_id, job_name)} <small>job ${job_id}</small>`,
      },
      tenantColumn(items, known === undefined),
      { title: 'Who knows', cell: whoWasTold },
      { title: 'Failures', kind: 'number', cell: ({ failures }) => number(failures) },
      { title: 'Began', kind: 'tight', cell: ({ started_at }) => stackedMoment(started_at) },
    ],
    whenEmpty,
  );
}

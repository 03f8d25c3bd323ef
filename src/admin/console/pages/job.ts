import type { Delivery } from '../../../store/deliveries/history.js';
import { deliveryStates } from '../../../store/deliveries/job.js';
import type { Incident } from '../../../store/incidents/incidents.js';
import type { DeliveryOperations } from '../../../operations/deliveries.js';
import { NotifyError } from '../../../base/errors.js';
import { counted, moment } from '../format.js';
import { html, text, type Content } from '../html.js';
import { readChoice } from '../input.js';
import { badge, heading, nothing, panel } from '../parts/blocks.js';
import { linkButton, tabs } from '../parts/controls.js';
import { outcomeOf } from '../parts/deliveries.js';
import { channelLink, link, ofTenant } from '../parts/links.js';
import { pager, table } from '../parts/table.js';
import { timeline } from '../parts/timeline.js';
import { deliveryPath, pathTo } from '../paths.js';
import { unlessMissing, within, type Page, type Visit } from '../visit.js';

const PAGE = '/job';
// A channel may also get every run, and those come between its alerts.
const ALERT_WITHIN = 20;

type Listener = Incident['channels'][number] & { alert: Delivery | undefined };

async function withAlerts(
  deliveries: DeliveryOperations,
  { job_id, channels }: Incident,
): Promise<Listener[]> {
  return Promise.all(
    channels.map(async (channel) => {
      const { items } = await deliveries.list({
        job: job_id,
        channel: channel.channel_id,
        limit: ALERT_WITHIN,
      });
      return { ...channel, alert: items.find(({ event }) => event.type === 'job.failed') };
    }),
  );
}

function incidentPanel({ tenant, failures, started_at }: Incident, listeners: Listener[]): Content {
  const rows = table<Listener>(
    listeners,
    [
      { title: 'Channel', cell: ({ channel_id }) => channelLink(tenant, channel_id) },
      { title: 'Told', kind: 'tight', cell: ({ told }) => badge(told ? 'told' : 'not told') },
      {
        title: 'Latest alert',
        kind: 'prose',
        cell: ({ alert }) =>
          alert
            ? html`${link(deliveryPath(alert.id), alert.state)}: ${outcomeOf(alert)}`
            : 'None among its latest deliveries.',
      },
    ],
    "No channel's threshold has been reached.",
  );
  return panel(
    'Open incident',
    rows,
    html`<span>${counted(failures, 'failed run')} since ${moment(started_at)}</span>`,
  );
}

export async function jobPage({ notifier, query }: Visit): Promise<Page> {
  const { tenant, id = '', cursor } = query;
  const { incidents, deliveries } = within(notifier, tenant);
  const [incident, listed, latest] = await Promise.all([
    unlessMissing(incidents.get(id)),
    deliveries.list({ job: id, state: readChoice(query, 'state', deliveryStates), cursor }),
    deliveries.list({ job: id, limit: 1 }),
  ]);
  const job = latest.items[0]?.event.job;
  if (incident === undefined && job === undefined)
    throw new NotifyError(
      'not_found',
      `Job ${id} has no open incident, and no delivery in the kept history.`,
    );

  const given = (incident?.job_name ?? job?.name ?? '').trim();
  const name = given === '' ? `Job ${id}` : given;
  return {
    title: name,
    section: 'Incidents',
    body: [
      heading({
        kind: [`Cron job ${id}`, ofTenant(tenant)],
        title: text(name),
        status: badge(incident ? 'down' : 'no open incident'),
        actions: linkButton(pathTo('/replay', { tenant, job: id }), 'Replay failures…'),
      }),
      incident && incidentPanel(incident, await withAlerts(deliveries, incident)),
      html`<h2>Timeline</h2>`,
      tabs(PAGE, query, 'state', deliveryStates),
      listed.items.length === 0
        ? nothing('No delivery in the kept history matches.')
        : timeline(listed.items),
      pager(PAGE, query, listed),
    ],
  };
}

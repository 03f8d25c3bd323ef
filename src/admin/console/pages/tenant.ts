import { number } from '../format.js';
import { html, text } from '../html.js';
import { badge, heading, note, panel, tiles } from '../parts/blocks.js';
import { channelTable } from '../parts/channels.js';
import { askButton, doButton, linkButton } from '../parts/controls.js';
import { deliveryTable } from '../parts/deliveries.js';
import { incidentTable } from '../parts/incidents.js';
import { link } from '../parts/links.js';
import { pathTo } from '../paths.js';
import type { Page, Visit } from '../visit.js';

const SHOWN = { limit: 10 };

export async function tenantPage({ notifier, query }: Visit): Promise<Page> {
  const {
    id,
    status,
    pending,
    concurrency,
    channels: channelCount,
  } = await notifier.tenants.get(query.id ?? '');
  const own = notifier.tenant(id);
  const [channels, incidents, deliveries] = await Promise.all([
    own.channels.list(SHOWN),
    own.incidents.list(SHOWN),
    own.deliveries.list(SHOWN),
  ]);
  const listPath = (page: string, state?: string): string => pathTo(page, { tenant: id, state });
  const isSuspended = status === 'suspended';
  const actions = [
    linkButton(listPath('/notices'), 'Its notices'),
    isSuspended
      ? doButton('resume-tenant', { id }, 'Resume', 'primary')
      : askButton('suspend', { id }, 'Suspend'),
  ];
  return {
    title: `Tenant ${id}`,
    section: 'Tenants',
    body: [
      heading({ kind: 'Tenant', title: text(id, Infinity), status: badge(status), actions }),
      isSuspended &&
        note(
          'warning',
          html`<p>Its deliveries fail without being sent. They can be replayed once it is resumed.</p>`,
        ),
      tiles({
        Channels: [link(listPath('/channels'), number(channelCount)), 'stored'],
        Pending: [link(listPath('/deliveries', 'pending'), number(pending)), 'deliveries'],
        Concurrency: [concurrency === null ? 'default' : number(concurrency), 'attempts at once'],
      }),
      panel(
        'Channels',
        channelTable(channels.items, 'It has none.', 'tenant'),
        link(listPath('/channels'), 'All its channels'),
      ),
      panel(
        'Open incidents',
        incidentTable(incidents.items, 'No incident is open.', 'tenant'),
        link(listPath('/incidents'), 'All its incidents'),
      ),
      panel('Latest deliveries', deliveryTable(deliveries.items, 'None in the kept history.', 'tenant'), [
        link(listPath('/deliveries'), 'All its deliveries'),
        link(listPath('/replay'), 'Replay failures…'),
      ]),
    ],
  };
}

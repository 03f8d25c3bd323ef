import { NotifyError } from '../../../base/errors.js';
import type { Standstill } from '../../../operations/lookups.js';
import { parseTenant } from '../../../operations/tenants.js';
import type { Totals } from '../../../operations/totals.js';
import type { Delivery } from '../../../store/deliveries/history.js';
import type { Tenant } from '../../../store/tenants/tenants.js';
import { counted, duration, moment, number, secondsSince, size } from '../format.js';
import { html, text, type Content, type Html } from '../html.js';
import { inspect } from '../inspect.js';
import { badge, facts, heading, note, panel, tiles } from '../parts/blocks.js';
import { channelTable, heldChannelsOf } from '../parts/channels.js';
import { askButton, doButton, linkButton } from '../parts/controls.js';
import { deliveryTable } from '../parts/deliveries.js';
import { incidentTable } from '../parts/incidents.js';
import { link } from '../parts/links.js';
import { waitTable, whileSwitchedOff } from '../parts/waits.js';
import { pathTo } from '../paths.js';
import { unlessMissing, type Page, type Visit } from '../visit.js';

const SHOWN = 10;
const MOST_SAMPLED = 200;

const since = (time: string | null): Content => time !== null && html` since ${moment(time)}`;

function switchesOf(tenant: Tenant, standstill: Standstill): Content {
  return [
    tenant.status === 'suspended' &&
      note(
        'warning',
        html`<p class="answer">It has been suspended${since(tenant.suspended_since)}.</p>
          <p>${whileSwitchedOff(tenant.pending, standstill, 'resumed')}</p>`,
      ),
    tenant.muted_until !== null &&
      note(
        'warning',
        html`<p class="answer">It has been muted${since(tenant.muted_since)}.</p>
          <p>
            Until ${moment(tenant.muted_until)}, nothing new is sent but the recovery of a channel that was
            alerted.
          </p>`,
      ),
  ];
}

function actionsOn({ id, status, muted_until }: Tenant): Content {
  return [
    muted_until === null
      ? askButton('mute', { tenant: id }, 'Mute')
      : doButton('unmute', { tenant: id }, 'End the mute'),
    status === 'suspended'
      ? doButton('resume-tenant', { id }, 'Resume', 'primary')
      : askButton('suspend', { id }, 'Suspend'),
  ];
}

function figuresOf(
  tenant: string,
  isSuspended: boolean,
  totals: Totals,
  oldest: Delivery | undefined,
  held: number,
): Html {
  const { active, failing, gone, disabled } = totals.channels;
  const inTrouble = Object.entries({ failing, gone, disabled, held }).filter(([, count]) => count > 0);
  const kinds = inTrouble.map(([status, count]) => `${number(count)} ${status}, `).join('');
  return tiles({
    'Jobs down': [
      link(pathTo('/incidents', { tenant }), number(totals.open_incidents)),
      'or still recovering',
    ],
    'Nobody told': [
      link(pathTo('/incidents', { tenant, untold: 'true' }), number(totals.untold_incidents)),
      'with an alert due',
    ],
    'Channels in trouble': [
      link(
        pathTo('/channels', {
          tenant,
          status: inTrouble.length === 1 && held === 0 ? inTrouble[0]?.[0] : undefined,
        }),
        number(failing + gone + disabled + held),
      ),
      isSuspended ? 'all suspended' : `${kinds}${number(active - held)} active`,
    ],
    Pending: [
      link(pathTo('/deliveries', { tenant, state: 'pending' }), number(totals.pending)),
      oldest ? `the oldest for ${duration(secondsSince(oldest.accepted_at))}` : 'deliveries',
    ],
  });
}

function waitsOf(oldest: Delivery[]): Content {
  const rows = waitTable((reason) => {
    const ages = oldest
      .filter(({ waiting }) => waiting?.reason === reason)
      .map(({ accepted_at }) => secondsSince(accepted_at));
    return { count: ages.length, longest_seconds: Math.max(0, ...ages) };
  });
  return [rows, oldest.length === MOST_SAMPLED && html`<p class="remark">Of the oldest ${MOST_SAMPLED}.</p>`];
}

export async function tenantPage(visit: Visit): Promise<Page> {
  const { notifier, lookups, query } = visit;
  const id = parseTenant(query.id ?? '');
  if (!(await lookups.exists({ kind: 'tenant', id })))
    throw new NotifyError('not_found', `There is no tenant ${id}.`);
  const own = notifier.tenant(id);
  const [tenant, totals, oldest, standstill, incidents, deliveries, ...channels] = await Promise.all([
    unlessMissing(notifier.tenants.get(id)),
    own.totals(),
    lookups.longestPending({ tenant: id }, MOST_SAMPLED),
    lookups.standstill(),
    own.incidents.list({ limit: SHOWN }),
    own.deliveries.list({ limit: SHOWN }),
    ...(['gone', 'failing', 'disabled', 'active'] as const).map((status) =>
      own.channels.list({ status, limit: SHOWN }),
    ),
  ]);
  const pathOf = (page: string): string => pathTo(page, { tenant: id });
  const worstFirst = channels.flatMap(({ items }) => items).slice(0, SHOWN);
  const status = [badge(tenant?.status ?? 'nothing stored'), tenant?.muted_until && html` ${badge('muted')}`];
  const actions = [
    linkButton(pathOf('/jobs'), 'Its jobs'),
    linkButton(pathOf('/notices'), 'Its notices'),
    tenant && actionsOn(tenant),
  ];
  return {
    title: `Tenant ${id}`,
    section: 'Tenants',
    body: [
      heading({ kind: 'Tenant', title: text(id), status, actions }),
      tenant && switchesOf(tenant, standstill),
      figuresOf(
        id,
        tenant?.status === 'suspended',
        totals,
        oldest[0],
        (await heldChannelsOf(visit, oldest)).length,
      ),
      oldest.length > 0 && panel('Waiting', waitsOf(oldest), link(pathOf('/cancel'), 'Cancel pending…')),
      panel(
        'Open incidents',
        incidentTable(incidents.items, 'No incident is open.', 'tenant'),
        link(pathOf('/incidents'), 'All its incidents'),
      ),
      panel(
        'Channels',
        await channelTable(visit, worstFirst, 'It has none.', 'tenant'),
        link(pathOf('/channels'), 'All its channels'),
      ),
      panel(
        'Latest deliveries',
        deliveryTable(await inspect(visit, deliveries.items), 'None in the kept history.', 'tenant'),
        [link(pathOf('/deliveries'), 'All its deliveries'), link(pathOf('/replay'), 'Replay failures…')],
      ),
      tenant &&
        panel(
          'Its share',
          facts({
            Concurrency:
              tenant.concurrency === null
                ? 'The default'
                : `${counted(tenant.concurrency, 'attempt')} at once`,
            Memory: `About ${size(tenant.bytes)} of Redis`,
          }),
        ),
    ],
  };
}

import { deliveryStates } from '../../../store/deliveries/job.js';
import { html, text, type Content } from '../html.js';
import { readChoice, readPeriod, refuseOthers } from '../input.js';
import { card, heading } from '../parts/blocks.js';
import { FIELDS, filters, linkButton, tabs } from '../parts/controls.js';
import { deliveryTable } from '../parts/deliveries.js';
import { link } from '../parts/links.js';
import { withResults } from '../parts/lists.js';
import { pager } from '../parts/table.js';
import { pathTo, type Query } from '../paths.js';
import { within, type Page, type Visit } from '../visit.js';

const PAGE = '/deliveries';

function whenEmpty({ tenant, channel, job, event }: Query): Content {
  const id = channel ?? job ?? event;
  if (tenant !== undefined || id === undefined) return 'No delivery in the kept history matches.';
  const everywhere = link(pathTo('/search', { id }), html`look for ${text(id)} in every tenant`);
  return html`No delivery matches. If that id belongs to a tenant, name the tenant too, or ${everywhere}.`;
}

export function deliveriesPage({ notifier, query }: Visit): Promise<Page> {
  const { tenant, channel, job, event, since, until, cursor } = query;
  // A bulk replay has no filter by event, and would do more than this list shows.
  const actions =
    event === undefined &&
    linkButton(pathTo('/replay', { tenant, channel, job, since, until }), 'Replay failures…');
  const body = [
    heading({ title: 'Deliveries', lead: 'One event to one channel, newest first.', actions }),
    filters(PAGE, query, Object.values(FIELDS), 'state'),
    tabs(PAGE, query, 'state', deliveryStates),
  ];
  return withResults({ title: 'Deliveries', section: 'Deliveries', body }, async () => {
    refuseOthers(query, [...Object.keys(FIELDS), 'state', 'cursor']);
    const state = readChoice(query, 'state', deliveryStates);
    const listed = await within(notifier, tenant).deliveries.list({
      channel,
      job,
      event,
      state,
      cursor,
      ...readPeriod(query),
    });
    return [card(deliveryTable(listed.items, whenEmpty(query))), pager(PAGE, query, listed)];
  });
}

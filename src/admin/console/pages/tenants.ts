import type { Tenant } from '../../../store/tenants/tenants.js';
import { number } from '../format.js';
import { readChoice, refuseOthers } from '../input.js';
import { badge, card, heading } from '../parts/blocks.js';
import { tabs } from '../parts/controls.js';
import { tenantLink } from '../parts/links.js';
import { withResults } from '../parts/lists.js';
import { pager, table, type Column } from '../parts/table.js';
import type { Page, Visit } from '../visit.js';

const PAGE = '/tenants';

const COLUMNS: Column<Tenant>[] = [
  { title: 'Tenant', cell: ({ id }) => tenantLink(id) },
  { title: 'Status', cell: ({ status }) => badge(status) },
  { title: 'Channels', kind: 'number', cell: ({ channels }) => number(channels) },
  { title: 'Pending', kind: 'number', cell: ({ pending }) => number(pending) },
];

export function tenantsPage({ notifier, query }: Visit): Promise<Page> {
  const body = [
    heading({ title: 'Tenants', lead: "The scheduler's customers." }),
    tabs(PAGE, query, 'sort', ['backlog'], 'newest'),
  ];
  return withResults({ title: 'Tenants', section: 'Tenants', body }, async () => {
    refuseOthers(query, ['sort', 'cursor']);
    const sort = readChoice(query, 'sort', ['newest', 'backlog']);
    const listed = await notifier.tenants.list({ sort, cursor: query.cursor });
    const whenEmpty =
      sort === 'backlog'
        ? 'No tenant has a pending delivery.'
        : 'There are none. A tenant exists from its first channel or incident.';
    return [card(table(listed.items, COLUMNS, whenEmpty)), pager(PAGE, query, listed)];
  });
}

import type { Tenant } from '../../../store/tenants/tenants.js';
import { number, size } from '../format.js';
import { html } from '../html.js';
import { readChoice } from '../input.js';
import { badge, card, heading } from '../parts/blocks.js';
import { tabs } from '../parts/controls.js';
import { tenantLink } from '../parts/links.js';
import { withResults } from '../parts/lists.js';
import { pager, table, type Column } from '../parts/table.js';
import type { Answer, Visit } from '../visit.js';

const path = '/tenants';
const known = ['sort', 'cursor'];

const COLUMNS: Column<Tenant>[] = [
  { title: 'Tenant', cell: ({ id }) => tenantLink(id) },
  {
    title: 'Status',
    cell: ({ status, muted_until }) => html`${badge(status)} ${muted_until !== null && badge('muted')}`,
  },
  { title: 'Channels', kind: 'number', cell: ({ channels }) => number(channels) },
  { title: 'Pending', kind: 'number', cell: ({ pending }) => number(pending) },
  { title: 'Memory', kind: 'number', cell: ({ bytes }) => size(bytes) },
];

export function tenantsPage(visit: Visit): Promise<Answer> {
  const { notifier, query } = visit;
  const body = [
    heading({ title: 'Tenants', lead: "The scheduler's customers." }),
    tabs(path, query, 'sort', ['backlog', 'bytes'], { '': 'newest', bytes: 'memory' }),
  ];
  return withResults(visit, { path, known, title: 'Tenants', section: 'Tenants', body }, async () => {
    const sort = readChoice(query, 'sort', ['newest', 'backlog', 'bytes']);
    const listed = await notifier.tenants.list({ sort, cursor: query.cursor });
    const whenEmpty = 'There are none. A tenant exists from its first channel, report or mute.';
    return [card(table(listed.items, COLUMNS, whenEmpty)), pager(path, query, listed)];
  });
}

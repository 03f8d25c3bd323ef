import { channelStatuses } from '../../../store/channels/record.js';
import { readChoice } from '../input.js';
import { card, heading } from '../parts/blocks.js';
import { channelTable } from '../parts/channels.js';
import { FIELDS, filters, NAME_FIELD, tabs } from '../parts/controls.js';
import { withResults } from '../parts/lists.js';
import { pager } from '../parts/table.js';
import { within, type Answer, type Visit } from '../visit.js';

const path = '/channels';
const known = ['tenant', 'name', 'status', 'cursor'];

export function channelsPage(visit: Visit): Promise<Answer> {
  const { notifier, query } = visit;
  const body = [
    heading({ title: 'Channels', lead: 'Where notifications go, newest first.' }),
    filters(path, query, [FIELDS.tenant, NAME_FIELD], 'status'),
    tabs(path, query, 'status', channelStatuses),
  ];
  return withResults(visit, { path, known, title: 'Channels', section: 'Channels', body }, async () => {
    const [{ tenant, name, cursor }, status] = [query, readChoice(query, 'status', channelStatuses)];
    const listed = await within(notifier, tenant).channels.list({ name, status, cursor });
    return [card(await channelTable(visit, listed.items, 'No channel matches.')), pager(path, query, listed)];
  });
}

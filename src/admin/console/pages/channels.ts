import { channelStatuses } from '../../../store/channels/record.js';
import { readChoice, refuseOthers } from '../input.js';
import { card, heading } from '../parts/blocks.js';
import { channelTable } from '../parts/channels.js';
import { FIELDS, filters, tabs } from '../parts/controls.js';
import { withResults } from '../parts/lists.js';
import { pager } from '../parts/table.js';
import { within, type Page, type Visit } from '../visit.js';

const PAGE = '/channels';

export function channelsPage({ notifier, query }: Visit): Promise<Page> {
  const body = [
    heading({ title: 'Channels', lead: 'Where notifications go, newest first.' }),
    filters(PAGE, query, [FIELDS.tenant], 'status'),
    tabs(PAGE, query, 'status', channelStatuses),
  ];
  return withResults({ title: 'Channels', section: 'Channels', body }, async () => {
    refuseOthers(query, ['tenant', 'status', 'cursor']);
    const status = readChoice(query, 'status', channelStatuses);
    const listed = await within(notifier, query.tenant).channels.list({ status, cursor: query.cursor });
    return [card(channelTable(listed.items, 'No channel matches.')), pager(PAGE, query, listed)];
  });
}

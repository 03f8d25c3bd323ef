import { deliveryStates } from '../../../store/deliveries/job.js';
import { readChoice, readPeriod } from '../input.js';
import { inspect } from '../inspect.js';
import { card, heading } from '../parts/blocks.js';
import { FIELDS, filters, linkButton, tabs } from '../parts/controls.js';
import { deliveryTable } from '../parts/deliveries.js';
import { withResults } from '../parts/lists.js';
import { pager } from '../parts/table.js';
import { pathTo } from '../paths.js';
import { within, type Answer, type Visit } from '../visit.js';

const path = '/deliveries';
const known = [...Object.keys(FIELDS), 'state', 'cursor'];

export function deliveriesPage(visit: Visit): Promise<Answer> {
  const { notifier, query } = visit;
  const { tenant, channel, job, event, since, until, cursor } = query;
  // A bulk action has no filter by event, and would do more than this list shows.
  const actions = event === undefined && [
    linkButton(pathTo('/replay', { tenant, channel, job, since, until }), 'Replay failures…'),
    linkButton(pathTo('/cancel', { tenant, channel, job, since, until }), 'Cancel pending…'),
  ];
  const body = [
    heading({ title: 'Deliveries', lead: 'One event to one channel, newest first.', actions }),
    filters(path, query, Object.values(FIELDS), 'state'),
    tabs(path, query, 'state', deliveryStates),
  ];
  return withResults(visit, { path, known, title: 'Deliveries', section: 'Deliveries', body }, async () => {
    const state = readChoice(query, 'state', deliveryStates);
    const listed = await within(notifier, tenant).deliveries.list({
      channel,
      job,
      event,
      state,
      cursor,
      ...readPeriod(query),
    });
    const rows = deliveryTable(
      await inspect(visit, listed.items),
      'No delivery in the kept history matches.',
    );
    return [card(rows), pager(path, query, listed)];
  });
}

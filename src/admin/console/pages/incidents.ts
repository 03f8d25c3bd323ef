import { refuseOthers } from '../input.js';
import { card, heading } from '../parts/blocks.js';
import { FIELDS, filters } from '../parts/controls.js';
import { incidentTable } from '../parts/incidents.js';
import { withResults } from '../parts/lists.js';
import { pager } from '../parts/table.js';
import { within, type Page, type Visit } from '../visit.js';

const PAGE = '/incidents';

export function incidentsPage({ notifier, query }: Visit): Promise<Page> {
  const body = [
    heading({
      title: 'Open incidents',
      lead: 'Cron jobs that their run reports say are down, and who knows.',
    }),
    filters(PAGE, query, [FIELDS.tenant]),
  ];
  return withResults({ title: 'Open incidents', section: 'Incidents', body }, async () => {
    refuseOthers(query, ['tenant', 'cursor']);
    const listed = await within(notifier, query.tenant).incidents.list({ cursor: query.cursor });
    return [card(incidentTable(listed.items, 'No incident is open.')), pager(PAGE, query, listed)];
  });
}

import { readChoice } from '../input.js';
import { card, heading } from '../parts/blocks.js';
import { FIELDS, filters, tabs } from '../parts/controls.js';
import { incidentTable } from '../parts/incidents.js';
import { withResults } from '../parts/lists.js';
import { pager } from '../parts/table.js';
import { within, type Answer, type Visit } from '../visit.js';

const path = '/incidents';
const known = ['tenant', 'untold', 'cursor'];

export function incidentsPage(visit: Visit): Promise<Answer> {
  const { notifier, query } = visit;
  const body = [
    heading({
      title: 'Open incidents',
      lead: 'Cron jobs that their run reports say are down, and who knows.',
    }),
    filters(path, query, [FIELDS.tenant], 'untold'),
    tabs(path, query, 'untold', ['true'], { true: 'untold' }),
  ];
  return withResults(
    visit,
    { path, known, title: 'Open incidents', section: 'Incidents', body },
    async () => {
      const untold = readChoice(query, 'untold', ['true']) !== undefined;
      const listed = await within(notifier, query.tenant).incidents.list({ untold, cursor: query.cursor });
      const whenEmpty = untold
        ? 'Each job whose alert is due has reached at least one channel. A job that is muted, under its thresholds or without channels has no alert due.'
        : 'No incident is open.';
      return [card(incidentTable(listed.items, whenEmpty)), pager(path, query, listed)];
    },
  );
}

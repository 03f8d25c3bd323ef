import { html, text, type Content, type Html } from '../html.js';
import type { Match } from '../matches.js';
import { badge } from './blocks.js';
import { labelOf, link } from './links.js';
import { table } from './table.js';
import { tenantColumn } from './tenants.js';

export const KINDS: Record<Match['kind'], string> = {
  tenant: 'tenant',
  job: 'cron job',
  channel: 'channel',
  event: 'event',
  delivery: 'delivery',
};

export function matchTable(matches: Match[], pathOf: (match: Match) => string, whenEmpty: Content): Html {
  return table<Match>(
    matches,
    [
      {
        title: 'Match',
        kind: 'prose',
        cell: (match) =>
          html`${link(pathOf(match), labelOf(match, Infinity))}
            <small>${KINDS[match.kind]} ${match.kind === 'job' && text(match.id)}</small>`,
      },
      tenantColumn(matches),
      matches.some(({ status }) => status) && {
        title: 'Status',
        kind: 'tight',
        cell: ({ status }) => status && badge(status),
      },
    ],
    whenEmpty,
  );
}

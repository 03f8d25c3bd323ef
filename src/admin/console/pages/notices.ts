import type { Notice } from '../../../store/notices/notices.js';
import { stackedMoment } from '../format.js';
import { html, text, type Content } from '../html.js';
import { refuseOthers } from '../input.js';
import { badge, card, heading } from '../parts/blocks.js';
import { FIELDS, filters } from '../parts/controls.js';
import { channelLink, jobLink, link } from '../parts/links.js';
import { tenantColumn, withResults } from '../parts/lists.js';
import { pager, table } from '../parts/table.js';
import { deliveryPath } from '../paths.js';
import type { Page, Visit } from '../visit.js';

const PAGE = '/notices';
const LONGEST_REASON = 400;

function subjectsOf({ tenant, channel_id, job_id, delivery_id }: Notice): Content {
  const others = [
    job_id !== undefined && html`${jobLink(tenant, job_id)} `,
    delivery_id !== undefined && link(deliveryPath(delivery_id), 'the delivery'),
  ];
  return [
    channel_id !== undefined && channelLink(tenant, channel_id),
    html`<small class="links">${others}</small>`,
  ];
}

export function noticesPage({ lookups, query }: Visit): Promise<Page> {
  const body = [
    heading({
      title: 'Notices',
      lead: 'What the scheduler is told, to pass on to its customers. Newest first.',
    }),
    filters(PAGE, query, [FIELDS.tenant]),
  ];
  return withResults({ title: 'Notices', section: 'Notices', body }, async () => {
    refuseOthers(query, ['tenant', 'cursor']);
    const listed = await lookups.latestNotices(query.tenant, query.cursor);
    const rows = table<Notice>(
      listed.items,
      [
        { title: 'Notice', kind: 'tight', cell: ({ type }) => badge(type) },
        tenantColumn(listed.items),
        { title: 'About', cell: subjectsOf },
        {
          title: 'Reason',
          kind: 'prose',
          cell: ({ reason }) => reason && text(reason.message, LONGEST_REASON),
        },
        { title: 'When', kind: 'tight', cell: ({ at }) => stackedMoment(at) },
      ],
      'There are no notices.',
    );
    return [card(rows), pager(PAGE, query, listed)];
  });
}

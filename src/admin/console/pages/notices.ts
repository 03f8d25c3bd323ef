import type { Thing } from '../../../operations/find.js';
import type { Notice } from '../../../store/notices/notices.js';
import { stackedMoment } from '../format.js';
import { code, html, text, type Content } from '../html.js';
import { card, heading } from '../parts/blocks.js';
import { FIELDS, filters } from '../parts/controls.js';
import { link, mention } from '../parts/links.js';
import { withResults } from '../parts/lists.js';
import { pager, table } from '../parts/table.js';
import { deliveryPath } from '../paths.js';
import type { Answer, Visit } from '../visit.js';

const path = '/notices';
const known = ['tenant', 'cursor'];
const LONGEST_REASON = 400;

/** `job` and `channel` are false where the notice names none. */
function sentenceOf(type: string, job: Content, channel: Content, hasDelivery: boolean): Content {
  const [about, to] = [job && html` about ${job}`, channel && html` to ${channel}`];
  const sentences: Record<string, Content> = {
    'channel.failing': html`The channel ${channel} began to fail.`,
    'channel.gone': html`The channel ${channel} was found to be gone.`,
    'channel.recovered': html`The channel ${channel} was no longer in trouble.`,
    'delivery.failed': html`An alert or recovery${about} could not be delivered${to}.`,
    'message.rejected': html`A message${about}${to} was
    refused${hasDelivery && !channel && ' for one of its channels'}.`,
    'message.amended': html`A message${about} was accepted only in part.`,
  };
  return sentences[type] ?? html`There was a notice${about}${to}.`;
}

async function rowOf(visit: Visit, notice: Notice): Promise<Notice & { words: Content; owner: Content }> {
  const { type, tenant, job_id, channel_id, delivery_id: id, reason } = notice;
  const named = (kind: Thing['kind'], given: string | undefined): Promise<Content> =>
    given === undefined ? Promise.resolve(false) : mention(visit, { kind, tenant, id: given });
  const [job, channel, owner, isKept] = await Promise.all([
    named('job', job_id?.toString()),
    named('channel', channel_id),
    named('tenant', tenant),
    id !== undefined && visit.lookups.exists({ kind: 'delivery', id }),
  ]);
  const delivery = isKept && id && link(deliveryPath(id), 'See the delivery.');
  const words = html`${sentenceOf(type, job, channel, id !== undefined)}
    ${reason && text(reason.message, LONGEST_REASON)} ${delivery} <small>${code(type)}</small>`;
  return { ...notice, words, owner: owner || html`<span class="quiet">none</span>` };
}

export function noticesPage(visit: Visit): Promise<Answer> {
  const { lookups, query } = visit;
  const body = [
    heading({
      title: 'Notices',
      lead: 'What the scheduler is told, to pass on to its customers. Newest first.',
    }),
    filters(path, query, [FIELDS.tenant]),
  ];
  return withResults(visit, { path, known, title: 'Notices', section: 'Notices', body }, async () => {
    const listed = await lookups.latestNotices(query.tenant, query.cursor);
    const rows = table(
      await Promise.all(listed.items.map((notice) => rowOf(visit, notice))),
      [
        { title: 'Notice', cell: ({ words }) => words },
        listed.items.some(({ tenant }) => tenant) && { title: 'Tenant', cell: ({ owner }) => owner },
        { title: 'When', kind: 'tight', cell: ({ at }) => stackedMoment(at) },
      ],
      'There are no notices.',
    );
    return [card(rows), pager(path, query, listed)];
  });
}

import type { Channel } from '../../../store/channels/reads.js';
import type { Scope } from '../../../base/names.js';
import { duration, number, relative, secondsSince } from '../format.js';
import { html, text, type Content, type Html } from '../html.js';
import { unlessMissing, within, type Visit } from '../visit.js';
import { badge, note } from './blocks.js';
import { channelLink } from './links.js';
import { tenantColumn } from './lists.js';
import { table } from './table.js';

const LONGEST_REASON = 240;

function healthOf({ reason, status, status_since, last_success_at }: Channel): Html {
  const success = last_success_at === null ? 'No success yet.' : `Last success ${relative(last_success_at)}.`;
  if (status === 'active') return html`${success}`;
  return html`${reason && text(reason.message, LONGEST_REASON)}
    <small>For ${duration(secondsSince(status_since))}. ${success}</small>`;
}

export function channelTable(items: Channel[], whenEmpty: Content, known?: 'tenant'): Html {
  return table<Channel>(
    items,
    [
      {
        title: 'Channel',
        cell: ({ tenant, id, type }) => html`${channelLink(tenant, id)} <small>${type}</small>`,
      },
      tenantColumn(items, known === undefined),
      { title: 'Status', kind: 'tight', cell: ({ status }) => badge(status) },
      { title: 'Health', kind: 'prose', cell: healthOf },
      { title: 'Pending', kind: 'number', cell: ({ pending }) => number(pending) },
    ],
    whenEmpty,
  );
}

/** A warning, if what is replayed to this channel is likely to fail again. */
export async function channelWarning(
  { notifier }: Visit,
  tenant: Scope,
  id: string | null,
): Promise<Content> {
  const channel = id === null ? undefined : await unlessMissing(within(notifier, tenant).channels.get(id));
  if (channel?.status === 'active') return false;
  const fate = channel?.status === 'failing' || channel?.status === 'gone' ? 'may' : 'will';
  return note(
    'warning',
    html`<p>
      <strong>The channel is ${channel?.status ?? 'not stored'}, so a replay ${fate} fail.</strong>
      ${channel?.reason && text(channel.reason.message, Infinity)}
    </p>`,
  );
}

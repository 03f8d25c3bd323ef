import type { Channel } from '../../../store/channels/reads.js';
import type { Delivery } from '../../../store/deliveries/history.js';
import { duration, number, relative, secondsSince } from '../format.js';
import { html, text, type Content, type Html } from '../html.js';
import { closureOf, inspect, type Inspected } from '../inspect.js';
import type { Visit } from '../visit.js';
import { badge, note } from './blocks.js';
import { channelLink } from './links.js';
import { table } from './table.js';
import { tenantColumn } from './tenants.js';
import { isHeld, whyItWaits } from './waits.js';

const LONGEST_REASON = 240;
// The oldest may be in a backoff of its own that outlasts the channel's pause.
const MOST_SAMPLED = 3;

/** `held` is one of its deliveries, if the whole channel waits as that does. */
export type Examined = Channel & { held: Inspected | undefined };

export async function examine(visit: Visit, channel: Channel): Promise<Examined> {
  const { tenant, id, pending } = channel;
  const oldest = pending > 0 ? await visit.lookups.longestPending({ tenant, channel: id }, MOST_SAMPLED) : [];
  const [held] = await inspect(visit, oldest.filter(isHeld).slice(0, 1));
  return { ...channel, held };
}

/** The channels that hold some of these, though they are active, and so in no list of trouble. */
export async function heldChannelsOf(visit: Visit, pending: Delivery[]): Promise<Channel[]> {
  const held = await inspect(visit, pending.filter(isHeld));
  return [...new Set(held.flatMap(({ channel }) => (channel?.status === 'active' ? channel : [])))];
}

/** Every state that it is in, as none of them ends another. */
export function badgesOf({ disabled, suspended, health, held }: Examined): Content {
  const states = [
    disabled && 'disabled',
    suspended && 'suspended',
    health.status !== 'active' && health.status,
    held && 'held',
  ];
  const shown = states.filter((state) => typeof state === 'string');
  return (shown.length > 0 ? shown : ['active']).map((state) => html`${badge(state)} `);
}

function healthOf({
  health: { reason, since },
  held,
  last_success_at,
  last_failure: failure,
}: Examined): Html {
  const success = last_success_at === null ? 'No success yet.' : `Last success ${relative(last_success_at)}.`;
  if (reason)
    return html`${text(reason.message, LONGEST_REASON)}
      <small>For ${duration(secondsSince(since))}. ${success}</small>`;
  // It is active until it has failed for some time.
  const hasFailed = failure && Date.parse(failure.at) > Date.parse(last_success_at ?? '1970');
  const trouble = held ? whyItWaits(held).words : hasFailed && text(failure.reason.message, LONGEST_REASON);
  return trouble ? html`${trouble} <small>${success}</small>` : html`${success}`;
}

export async function channelTable(
  visit: Visit,
  items: Channel[],
  whenEmpty: Content,
  known?: 'tenant',
): Promise<Html> {
  return table<Examined>(
    await Promise.all(items.map((item) => examine(visit, item))),
    [
      {
        title: 'Channel',
        cell: ({ tenant, id, name, type }) => html`${channelLink(tenant, id, name)} <small>${type}</small>`,
      },
      tenantColumn(items, known === undefined),
      { title: 'Status', cell: badgesOf },
      { title: 'Health', kind: 'prose', cell: healthOf },
      { title: 'Pending', kind: 'number', cell: ({ pending }) => number(pending) },
    ],
    whenEmpty,
  );
}

/** A warning, if what is replayed to this channel is likely to fail again. */
export function channelWarning(channel: Channel | undefined, test = false): Content {
  const [closure, health] = [closureOf({ channel, test }), channel?.health];
  if (closure !== undefined)
    return note('warning', html`<p><strong>${closure}, so a replay cannot arrive.</strong></p>`);
  return (
    health?.reason &&
    note(
      'warning',
      html`<p>
        <strong>The channel is ${health.status}, so a replay may fail.</strong>
        ${text(health.reason.message, Infinity)}
      </p>`,
    )
  );
}

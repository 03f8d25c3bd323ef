import { counted, duration, stackedMoment } from '../format.js';
import { html, text, type Content, type Html } from '../html.js';
import type { Inspected } from '../inspect.js';
import { deliveryPath } from '../paths.js';
import { EVENT_NAMES } from '../words.js';
import { badge } from './blocks.js';
import { channelLink, jobLink } from './links.js';
import { table } from './table.js';
import { tenantColumn } from './tenants.js';
import { whyItWaits } from './waits.js';

const LONGEST_REASON = 240;

export const nameOf = ({ test, event }: Inspected): string => (test ? 'Test' : EVENT_NAMES[event.type]);

export const inPlaceOf = (channel?: string | null): Content =>
  channel && html` <small>in place of ${text(channel, 48)}</small>`;

export function recipientOf({ tenant, channel_id, channel, fallback_for }: Inspected, limit?: number): Html {
  return html`${channelLink(tenant, channel_id, channel?.name, limit)}${inPlaceOf(fallback_for)}`;
}

function howItArrived({ accepted_at, finished_at, attempts, digest_id }: Inspected): string {
  const took = duration((Date.parse(finished_at ?? accepted_at) - Date.parse(accepted_at)) / 1000);
  const how = digest_id === null ? '' : ', in a digest';
  return `Arrived in ${took}${how}${attempts.length > 1 ? `, after ${counted(attempts.length, 'attempt')}` : ''}.`;
}

/** The answer to "did it go out, and why not?". */
export function outcomeOf(delivery: Inspected, limit = LONGEST_REASON): Content {
  const { state, reason } = delivery;
  if (state === 'delivered') return howItArrived(delivery);
  const cause = reason && text(reason.message, limit);
  if (state === 'failed') return cause ?? 'No reason was recorded.';
  return [whyItWaits(delivery).words, cause && html` <small>Last attempt: ${cause}</small>`];
}

/** A badge that leads to the delivery. */
export function stateLink({ id, state }: Inspected): Html {
  return html`<a class="state" href="${deliveryPath(id)}" aria-label="${state}: delivery ${id}"
    >${badge(state)}</a
  >`;
}

export function deliveryTable(items: Inspected[], whenEmpty: Content, known?: 'tenant' | 'channel'): Html {
  return table<Inspected>(
    items,
    [
      { title: 'Delivery', kind: 'tight', cell: stateLink },
      {
        title: 'Cron job',
        cell: (each) => {
          const { id, name } = each.event.job;
          return each.test
            ? 'Test send'
            : html`${jobLink(each.tenant, id, name)} <small>${nameOf(each)}</small>`;
        },
      },
      tenantColumn(items, known === undefined),
      known !== 'channel' && { title: 'Channel', cell: (each) => recipientOf(each) },
      { title: 'Outcome', kind: 'prose', cell: (each) => outcomeOf(each) },
      { title: 'Accepted', kind: 'tight', cell: (each) => stackedMoment(each.accepted_at) },
    ],
    whenEmpty,
  );
}

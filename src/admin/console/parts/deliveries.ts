import type { Delivery } from '../../../store/deliveries/history.js';
import { describeWait, type Waiting } from '../../../store/deliveries/waiting.js';
import { clock, counted, duration, secondsSince, stackedMoment } from '../format.js';
import { html, text, type Content, type Html } from '../html.js';
import { deliveryPath } from '../paths.js';
import { EVENT_NAMES, WAITS } from '../words.js';
import { badge } from './blocks.js';
import { channelLink, jobLink } from './links.js';
import { tenantColumn } from './lists.js';
import { table } from './table.js';

const LONGEST_REASON = 240;

export const nameOf = ({ test, event }: Delivery): string => (test ? 'Test' : EVENT_NAMES[event.type]);

function whyItWaits(waiting: Waiting | null): Content {
  if (waiting === null) return 'It is being sent now.';
  const { reason, until } = waiting;
  const end =
    until === null || secondsSince(until) >= 0
      ? WAITS[reason].end
      : html`Not before ${clock(until)}, in ${duration(-secondsSince(until))}.`;
  return html`${describeWait(waiting)} ${end}`;
}

function howItArrived({ accepted_at, finished_at, attempts, digest_id }: Delivery): string {
  const took = duration((Date.parse(finished_at ?? accepted_at) - Date.parse(accepted_at)) / 1000);
  const how = digest_id === null ? '' : ', in a digest';
  return `Arrived in ${took}${how}${attempts.length > 1 ? `, after ${counted(attempts.length, 'attempt')}` : ''}.`;
}

/** The answer to "did it go out, and why not?". */
export function outcomeOf(delivery: Delivery, limit = LONGEST_REASON): Content {
  const { state, reason, waiting } = delivery;
  if (state === 'delivered') return howItArrived(delivery);
  const cause = reason && text(reason.message, limit);
  if (state === 'failed') return cause ?? 'No reason was recorded.';
  return [whyItWaits(waiting), cause && html` <small>Last attempt: ${cause}</small>`];
}

/** A badge that leads to the delivery. */
export function stateLink({ id, state }: Delivery): Html {
  return html`<a class="state" href="${deliveryPath(id)}" aria-label="${state}: delivery ${id}"
    >${badge(state)}</a
  >`;
}

export function deliveryTable(items: Delivery[], whenEmpty: Content, known?: 'tenant' | 'channel'): Html {
  return table<Delivery>(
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
      known !== 'channel' && { title: 'Channel', cell: (each) => channelLink(each.tenant, each.channel_id) },
      { title: 'Outcome', kind: 'prose', cell: (each) => outcomeOf(each) },
      { title: 'Accepted', kind: 'tight', cell: (each) => stackedMoment(each.accepted_at) },
    ],
    whenEmpty,
  );
}

import { isSuccessType } from '../../../contract/event.js';
import { moment } from '../format.js';
import { html, text, type Html } from '../html.js';
import type { Inspected } from '../inspect.js';
import { attemptsOf } from './attempts.js';
import { nameOf, outcomeOf, recipientOf, stateLink } from './deliveries.js';
import { eventLink } from './links.js';

const LONGEST_RUN_ERROR = 300;

type OfOneEvent = [Inspected, ...Inspected[]];

function byEvent(deliveries: Inspected[]): OfOneEvent[] {
  const groups = new Map<string, OfOneEvent>();
  for (const delivery of deliveries) {
    const group = groups.get(delivery.event_id);
    if (group) group.push(delivery);
    else groups.set(delivery.event_id, [delivery]);
  }
  return [...groups.values()];
}

function deliveryItem(delivery: Inspected): Html {
  // The last attempt is right below, so a pending one need not repeat it.
  const shown = delivery.state === 'pending' ? { ...delivery, reason: null } : delivery;
  return html`<li>
    <p>${stateLink(delivery)} to ${recipientOf(delivery)}</p>
    <div>
      <p>${outcomeOf(shown)}</p>
      ${attemptsOf(delivery.attempts)}
    </div>
  </li>`;
}

function eventItem(group: OfOneEvent): Html {
  const [first] = group;
  const { id, type, run } = first.event;
  return html`<li class="${isSuccessType(type) ? 'good' : 'bad'}">
    <h3>${nameOf(first)} <span class="when">${moment(first.accepted_at)}</span></h3>
    <p class="quiet">
      Run ${run.id}${run.error !== null && html`: ${text(run.error, LONGEST_RUN_ERROR)}`} ·
      ${eventLink(first.tenant, id)}
    </p>
    <ul class="panel">
      ${group.map(deliveryItem)}
    </ul>
  </li>`;
}

/** A job's events, newest first, each with where it went and every attempt. */
export const timeline = (deliveries: Inspected[]): Html =>
  html`<ol class="timeline">
    ${byEvent(deliveries).map(eventItem)}
  </ol>`;

import { isIncidentType } from '../../../contract/event.js';
import { moment, number } from '../format.js';
import { code, html, text, type Content, type Html } from '../html.js';
import { closureOf, inspect, inspectOne, type Inspected } from '../inspect.js';
import { attemptsOf } from '../parts/attempts.js';
import { badge, facts, heading, note, nothing, panel, toneOf } from '../parts/blocks.js';
import { askButton, doButton } from '../parts/controls.js';
import { nameOf, outcomeOf } from '../parts/deliveries.js';
import { channelLink, eventLink, jobLink, link, mention, tenantLink } from '../parts/links.js';
import { whyItWaits } from '../parts/waits.js';
import { boardPath, deliveryPath } from '../paths.js';
import { within, type Page, type Visit } from '../visit.js';
import { REMEDIES } from '../words.js';

const LONGEST_RUN_ERROR = 2000;
const SHOWN_ATTEMPTS = 10;

/** Only those that can work. */
function actionsOn(delivery: Inspected): Content {
  const { id, state, waiting } = delivery;
  if (state !== 'pending') return closureOf(delivery) === undefined && askButton('replay', { id }, 'Replay');
  return [
    whyItWaits(delivery).canSendNow && doButton('send', { id }, 'Send now', 'primary'),
    waiting !== null && askButton('cancel', { id }, 'Cancel'),
  ];
}

function adviceOn(delivery: Inspected): Content {
  const { state, reason, superseded } = delivery;
  if (superseded) return 'A later failure or recovery of this job has since reached the channel.';
  const closure = state !== 'pending' && closureOf(delivery);
  const remedy = state === 'failed' && reason !== null && REMEDIES[reason.code];
  return closure ? [`${closure}, so it cannot be replayed now. `, remedy] : remedy;
}

/** For one that waits for an older event, the real cause is what that one waits for. */
async function whatIsAhead(
  visit: Visit,
  { id, tenant, channel_id, event, waiting }: Inspected,
): Promise<Content> {
  if (waiting?.reason !== 'order' || channel_id === null) return false;
  const older = { channel: channel_id, job: event.job.id, state: 'pending', cursor: id } as const;
  const { items } = await within(visit.notifier, tenant).deliveries.list(older);
  const [first] = await inspect(visit, items.filter((each) => isIncidentType(each.event.type)).slice(-1));
  return (
    first &&
    html`<p>
      Ahead of it is ${link(deliveryPath(first.id), `this ${nameOf(first).toLowerCase()}`)}.
      ${outcomeOf(first)}
    </p>`
  );
}

async function factsOf(visit: Visit, delivery: Inspected): Promise<Html> {
  const { id, tenant, channel_id, channel, fallback_for, event, test } = delivery;
  const { accepted_at, finished_at, digest_id, reason, state } = delivery;
  return facts({
    Id: code(id),
    Tenant: tenant !== undefined && tenantLink(tenant, Infinity),
    Channel: channelLink(tenant, channel_id, channel?.name, Infinity),
    'In place of':
      fallback_for !== null &&
      (await mention(visit, { kind: 'channel', tenant, id: fallback_for }, Infinity)),
    'Cron job':
      !test &&
      html`${jobLink(tenant, event.job.id, event.job.name)} <span class="quiet">(job ${event.job.id})</span>`,
    Accepted: moment(accepted_at),
    Ended: finished_at !== null && moment(finished_at),
    'Reason code': state === 'failed' && reason !== null && code(reason.code),
    Digest: digest_id !== null && code(digest_id),
  });
}

// The job's own URL is left out: customers put keys in it.
function eventOf({ tenant, event }: Inspected): Html {
  const { id, type, run } = event;
  return facts({
    Id: eventLink(tenant, id),
    Type: code(type),
    Run: html`${run.id}, fired ${moment(run.fired_at)}`,
    'Its answer': run.http_status === null ? 'None' : `HTTP ${run.http_status}`,
    'It took': run.duration_ms !== null && `${number(run.duration_ms)} ms`,
    'Its error': run.error !== null && text(run.error, LONGEST_RUN_ERROR),
  });
}

export async function deliveryPage(visit: Visit): Promise<Page> {
  const delivery = await inspectOne(
    visit,
    await visit.notifier.deliveries.get(visit.query.id?.toLowerCase() ?? ''),
  );
  const { id, state, attempts, test, event } = delivery;
  const advice = adviceOn(delivery);
  const title = test ? 'Test send' : html`${nameOf(delivery)}: ${text(event.job.name)}`;
  return {
    title: `Delivery ${id}`,
    section: 'Deliveries',
    body: [
      heading({ kind: 'Delivery', title, status: badge(state), actions: actionsOn(delivery) }),
      note(
        toneOf(state),
        html`<p class="answer">${outcomeOf(delivery, Infinity)}</p>
          ${advice && html`<p>${advice}</p>`} ${await whatIsAhead(visit, delivery)}`,
      ),
      html`<div class="pair">
        ${panel('Delivery', await factsOf(visit, delivery), link(boardPath(`deliveries/${id}`), 'In Bull Board'))}
        ${panel('Event', eventOf(delivery))}
      </div>`,
      panel(
        'Attempts',
        attempts.length === 0
          ? nothing('No attempt has been recorded.')
          : html`<div class="padded">${attemptsOf(attempts, SHOWN_ATTEMPTS)}</div>`,
      ),
    ],
  };
}

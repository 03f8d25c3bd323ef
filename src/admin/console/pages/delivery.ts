import { isIncidentType } from '../../../contract/event.js';
import type { Delivery } from '../../../store/deliveries/history.js';
import type { Notifier } from '../../../operations/notifier.js';
import { moment, number } from '../format.js';
import { code, html, runError, text, type Content, type Html } from '../html.js';
import { attemptsOf } from '../parts/attempts.js';
import { badge, facts, heading, note, nothing, panel, toneOf } from '../parts/blocks.js';
import { askButton, doButton } from '../parts/controls.js';
import { nameOf, outcomeOf } from '../parts/deliveries.js';
import { channelLink, eventLink, jobLink, link, tenantLink } from '../parts/links.js';
import { boardPath, deliveryPath } from '../paths.js';
import { within, type Page, type Visit } from '../visit.js';
import { REMEDIES } from '../words.js';

const LONGEST_RUN_ERROR = 2000;
const SHOWN_ATTEMPTS = 10;

function actionsOn({ id, state, waiting }: Delivery): Content {
  if (state !== 'pending') return askButton('replay', { id }, 'Replay');
  return (
    waiting !== null && [
      doButton('send', { id }, 'Send now', 'primary'),
      askButton('cancel', { id }, 'Cancel'),
    ]
  );
}

function adviceOn({ state, reason, superseded }: Delivery): string | false {
  if (superseded) return 'A later failure or recovery of this job has since reached the channel.';
  return state === 'failed' && reason !== null && REMEDIES[reason.code];
}

/** For one that waits for an older event, the real cause is what that one waits for. */
async function whatIsAhead(
  notifier: Notifier,
  { id, tenant, channel_id, event, waiting }: Delivery,
): Promise<Content> {
  if (waiting?.reason !== 'order' || channel_id === null) return false;
  const older = { channel: channel_id, job: event.job.id, state: 'pending', cursor: id } as const;
  const { items } = await within(notifier, tenant).deliveries.list(older);
  const first = items.findLast((each) => isIncidentType(each.event.type));
  return (
    first &&
    html`<p>
      Ahead of it is ${link(deliveryPath(first.id), `this ${nameOf(first).toLowerCase()}`)}.
      ${outcomeOf(first)}
    </p>`
  );
}

function factsOf(delivery: Delivery): Html {
  const { id, tenant, channel_id, event, test, accepted_at, finished_at, digest_id, reason, state } =
    delivery;
  return facts({
    Id: code(id),
    Tenant: tenant !== undefined && tenantLink(tenant),
    Channel: channelLink(tenant, channel_id),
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
function eventOf({ tenant, event }: Delivery): Html {
  const { id, type, run } = event;
  return facts({
    Id: eventLink(tenant, id),
    Type: code(type),
    Run: html`${run.id}, fired ${moment(run.fired_at)}`,
    'Its answer': run.http_status === null ? 'None' : `HTTP ${run.http_status}`,
    'It took': run.duration_ms !== null && `${number(run.duration_ms)} ms`,
    'Its error': run.error !== null && runError(event, LONGEST_RUN_ERROR),
  });
}

export async function deliveryPage({ notifier, query }: Visit): Promise<Page> {
  const delivery = await notifier.deliveries.get(query.id?.toLowerCase() ?? '');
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
          ${advice && html`<p>${advice}</p>`} ${await whatIsAhead(notifier, delivery)}`,
      ),
      html`<div class="pair">
        ${panel('Delivery', factsOf(delivery), link(boardPath(`deliveries/${id}`), 'In Bull Board'))}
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

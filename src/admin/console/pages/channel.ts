import { NotifyError } from '../../../base/errors.js';
import type { Standstill } from '../../../operations/lookups.js';
import { moment, number } from '../format.js';
import { code, html, text, type Content, type Html } from '../html.js';
import { inspect } from '../inspect.js';
import { badge, card, facts, heading, note, panel, toneOf } from '../parts/blocks.js';
import { badgesOf, examine, type Examined } from '../parts/channels.js';
import { askButton, doButton } from '../parts/controls.js';
import { deliveryTable } from '../parts/deliveries.js';
import { link, mention, ofTenant } from '../parts/links.js';
import { whileSwitchedOff, whyItWaits } from '../parts/waits.js';
import { pathTo } from '../paths.js';
import { storedChannel, within, type Page, type Visit } from '../visit.js';

const SHOWN = 20;

const MEANINGS = {
  failing: 'It is well again from its next success. Once it is mended, send it a test.',
  gone: 'The receiver says that it no longer exists, so its deliveries fail. Once it is mended, send it a test.',
};
const STANDSTILLS = { paused: 'The deliveries queue is paused', no_worker: 'No worker is running' };

function actionsOn({ id, tenant, disabled, suspended, held }: Examined, standstill: Standstill): Content {
  const target = { tenant, id };
  return [
    !suspended && !held && standstill === undefined && doButton('test', target, 'Send a test', 'primary'),
    disabled ? doButton('enable', target, 'Enable') : askButton('disable', target, 'Disable'),
    suspended && doButton('resume-tenant', { id: tenant }, 'Resume the tenant'),
  ];
}

function troublesOf(
  { disabled, suspended, health, held, pending }: Examined,
  standstill: Standstill,
): Content {
  const both = 'It is disabled, and its tenant is suspended. Both must be undone.';
  const undone = suspended ? 'enabled and its tenant resumed' : 'enabled';
  const switches = disabled ? 'It is disabled.' : 'Its tenant is suspended.';
  return [
    (disabled || suspended) &&
      note(
        'warning',
        html`<p class="answer">${disabled && suspended ? both : switches}</p>
          <p>${whileSwitchedOff(pending, standstill, disabled ? undone : 'resumed')}</p>`,
      ),
    health.status !== 'active' &&
      note(
        toneOf(health.status),
        html`${health.reason && html`<p class="answer">${text(health.reason.message, Infinity)}</p>`}
          <p>It has been ${health.status} since ${moment(health.since)}. ${MEANINGS[health.status]}</p>`,
      ),
    held &&
      note(
        'warning',
        html`<p class="answer">Its deliveries are held.</p>
          <p>${whyItWaits(held).words}</p>`,
      ),
    standstill &&
      note('neutral', html`<p>${STANDSTILLS[standstill]}, so nothing is sent to it, not even a test.</p>`),
  ];
}

async function factsOf(visit: Visit, channel: Examined): Promise<Html> {
  const { id, tenant, name, type, signed, fallback, last_success_at, last_failure: failure } = channel;
  return facts({
    Id: name !== null && code(id),
    Type: type === 'webhook' ? `webhook, ${signed ? 'signed' : 'not signed'}` : type,
    Destination: html`${code(channel.destination)} <span class="quiet">(masked)</span>`,
    Fallback:
      fallback !== null && (await mention(visit, { kind: 'channel', tenant, id: fallback }, Infinity)),
    'Status since': moment(channel.status_since),
    'Last success': last_success_at === null ? 'None yet' : moment(last_success_at),
    'Last failure':
      failure && html`${moment(failure.at)} <small>${text(failure.reason.message, Infinity)}</small>`,
    Pending: link(pathTo('/deliveries', { tenant, channel: id, state: 'pending' }), number(channel.pending)),
  });
}

export async function channelPage(visit: Visit): Promise<Page> {
  const { tenant, id = '' } = visit.query;
  const [stored, { items }, standstill] = await Promise.all([
    storedChannel(visit, tenant, id),
    within(visit.notifier, tenant).deliveries.list({ channel: id, limit: SHOWN }),
    visit.lookups.standstill(),
  ]);
  if (stored === undefined && items.length === 0)
    throw new NotifyError('not_found', `There is no channel ${id}.`);

  const channel = stored && (await examine(visit, stored));
  const links = [
    link(pathTo('/deliveries', { tenant, channel: id }), 'All'),
    link(pathTo('/deliveries', { tenant, channel: id, state: 'failed' }), 'Failed'),
    link(pathTo('/replay', { tenant, channel: id }), 'Replay failures…'),
    Boolean(channel?.pending) && link(pathTo('/cancel', { tenant, channel: id }), 'Cancel pending…'),
  ];
  return {
    title: `Channel ${channel?.name ?? id}`,
    section: 'Channels',
    body: [
      heading({
        kind: ['Channel', ofTenant(tenant)],
        title: text(channel?.name ?? id),
        status: channel ? badgesOf(channel) : badge('not stored'),
        actions: channel && actionsOn(channel, standstill),
      }),
      channel
        ? [troublesOf(channel, standstill), card(await factsOf(visit, channel))]
        : note('neutral', html`<p>It was deleted or never stored. Only its deliveries remain.</p>`),
      panel(
        'Latest deliveries',
        deliveryTable(await inspect(visit, items), 'None in the kept history.', 'channel'),
        links,
      ),
    ],
  };
}

import type { Channel } from '../../../store/channels/reads.js';
import { NotifyError } from '../../../base/errors.js';
import { moment, number } from '../format.js';
import { code, html, text, type Content, type Html } from '../html.js';
import { badge, card, facts, heading, note, panel, toneOf } from '../parts/blocks.js';
import { askButton, doButton } from '../parts/controls.js';
import { deliveryTable } from '../parts/deliveries.js';
import { link, ofTenant } from '../parts/links.js';
import { pathTo } from '../paths.js';
import { unlessMissing, within, type Page, type Visit } from '../visit.js';

const SHOWN = 20;

const MEANINGS: Record<Channel['status'], string | false> = {
  active: false,
  failing: 'It is active again from its next success. Once it is mended, send it a test.',
  gone: 'The receiver says that it no longer exists, so its deliveries fail. Once it is mended, send it a test.',
  disabled: 'Its deliveries fail without being sent, and can be replayed later.',
};

function actionsOn({ id, tenant, status, reason }: Channel): Content {
  const target = { tenant, id };
  const test = doButton('test', target, 'Send a test', 'primary');
  // Enabling it would change nothing that can be seen until its tenant is resumed.
  if (reason?.code === 'tenant_suspended')
    return [test, doButton('resume-tenant', { id: tenant }, 'Resume the tenant')];
  return [
    test,
    status === 'disabled' ? doButton('enable', target, 'Enable') : askButton('disable', target, 'Disable'),
  ];
}

function troubleOf({ status, reason }: Channel): Content {
  const meaning = MEANINGS[status];
  return (
    meaning &&
    note(
      toneOf(status),
      html`${reason && html`<p class="answer">${text(reason.message, Infinity)}</p>`}
        <p>${meaning}</p>`,
    )
  );
}

function factsOf({
  id,
  tenant,
  type,
  destination,
  signed,
  status_since,
  last_success_at,
  pending,
}: Channel): Html {
  return facts({
    Type: type === 'webhook' ? `webhook, ${signed ? 'signed' : 'not signed'}` : type,
    Destination: html`${code(destination)} <span class="quiet">(masked)</span>`,
    'Status since': moment(status_since),
    'Last success': last_success_at === null ? 'None yet' : moment(last_success_at),
    Pending: link(pathTo('/deliveries', { tenant, channel: id, state: 'pending' }), number(pending)),
  });
}

export async function channelPage({ notifier, query: { tenant, id = '' } }: Visit): Promise<Page> {
  const { channels, deliveries } = within(notifier, tenant);
  const [channel, { items }] = await Promise.all([
    unlessMissing(channels.get(id)),
    deliveries.list({ channel: id, limit: SHOWN }),
  ]);
  if (channel === undefined && items.length === 0)
    throw new NotifyError('not_found', `There is no channel ${id}.`);

  const links = [
    link(pathTo('/deliveries', { tenant, channel: id }), 'All'),
    link(pathTo('/deliveries', { tenant, channel: id, state: 'failed' }), 'Failed'),
    link(pathTo('/replay', { tenant, channel: id }), 'Replay failures…'),
  ];
  return {
    title: `Channel ${id}`,
    section: 'Channels',
    body: [
      heading({
        kind: ['Channel', ofTenant(tenant)],
        title: text(id, Infinity),
        status: badge(channel?.status ?? 'not stored'),
        actions: channel && actionsOn(channel),
      }),
      channel
        ? [troubleOf(channel), card(factsOf(channel))]
        : note('neutral', html`<p>It was deleted or never stored. Only its deliveries remain.</p>`),
      panel('Latest deliveries', deliveryTable(items, 'None in the kept history.', 'channel'), links),
    ],
  };
}

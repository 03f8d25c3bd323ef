import { NotifyError } from '../../../base/errors.js';
import { describeWait } from '../../../store/deliveries/waiting.js';
import { html, type Html } from '../html.js';
import { inspectOne, type Inspected } from '../inspect.js';
import { note } from '../parts/blocks.js';
import { channelWarning } from '../parts/channels.js';
import { nameOf } from '../parts/deliveries.js';
import { channelLink, jobLink, ofTenant } from '../parts/links.js';
import { deliveryPath, type Query } from '../paths.js';
import type { Action } from './action.js';

const home = ({ id = '' }: Query): string => deliveryPath(id);

function describe(delivery: Inspected): Html {
  const { tenant, channel_id, channel, event, test } = delivery;
  const about = !test && html` of ${jobLink(tenant, event.job.id, event.job.name, 200)}`;
  return html`The ${nameOf(delivery).toLowerCase()}${about} to
  ${channelLink(tenant, channel_id, channel?.name, Infinity)}${ofTenant(tenant)}`;
}

export const deliveryActions: Record<string, Action> = {
  replay: {
    doing: 'Replaying the delivery',
    subject: 'delivery',
    home,
    async ask(visit) {
      const { warning, ...found } = await visit.notifier.deliveries.replay(visit.query.id ?? '', {
        dry_run: true,
      });
      const delivery = await inspectOne(visit, found);
      return {
        title: 'Replay this delivery?',
        body: [
          html`<p>${describe(delivery)} will be queued again, with fresh attempts.</p>`,
          delivery.state === 'delivered' &&
            note('warning', html`<p>It was delivered, so the receiver will get it twice.</p>`),
          warning !== null && note('warning', html`<p><strong>${warning}</strong></p>`),
          channelWarning(delivery.channel, delivery.test),
        ],
        answers: warning === null ? { 'Replay it': undefined } : { 'Replay it anyway': 'anyway' },
        isHarmful: warning !== null,
      };
    },
    async perform({ notifier, query: { id = '', choice } }, as_of) {
      const { warning } = await notifier.deliveries.replay(id, {
        as_of,
        unless_misleading: choice !== 'anyway',
      });
      return {
        tone: warning === null ? 'good' : 'warning',
        text: `The delivery was queued again. ${warning ?? ''}`,
      };
    },
  },

  send: {
    doing: 'Sending the delivery now',
    subject: 'delivery',
    home,
    async perform({ notifier, query: { id = '' } }) {
      const found = await notifier.deliveries.get(id);
      // Hastened, one that waits for a shortage would be on its way for a moment, only to meet that again.
      const { waiting } = found.waiting?.reason === 'shortage' ? found : await notifier.deliveries.send(id);
      if (waiting === null || waiting.reason === 'queued')
        return { tone: 'good', text: 'The delivery is tried as soon as a worker takes it.' };
      return {
        tone: 'warning',
        text: `Only a backoff can be skipped, and the delivery still waits. ${describeWait(waiting)}`,
      };
    },
  },

  cancel: {
    doing: 'Cancelling the delivery',
    subject: 'delivery',
    home,
    async ask(visit) {
      const delivery = await inspectOne(visit, await visit.notifier.deliveries.get(visit.query.id ?? ''));
      if (delivery.state !== 'pending')
        throw new NotifyError('not_pending', 'The delivery has ended, so it cannot be cancelled.');
      return {
        title: 'Cancel this delivery?',
        body: html`<p>${describe(delivery)} will not be sent.</p>
          <p>It fails as cancelled, and can be replayed.</p>`,
        answers: { 'Cancel the delivery': undefined },
        isHarmful: true,
      };
    },
    async perform({ notifier, query: { id = '' } }) {
      await notifier.deliveries.cancel(id);
      return { tone: 'good', text: 'The delivery is cancelled.' };
    },
  },
};

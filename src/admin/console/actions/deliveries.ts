import type { Delivery } from '../../../store/deliveries/history.js';
import { describeWait } from '../../../store/deliveries/waiting.js';
import { deliveriesCounted, number } from '../format.js';
import { html, type Html } from '../html.js';
import { readReplayFilter } from '../pages/replay.js';
import { note } from '../parts/blocks.js';
import { channelWarning } from '../parts/channels.js';
import { nameOf } from '../parts/deliveries.js';
import { channelLink, jobLink, ofTenant } from '../parts/links.js';
import { deliveryPath, pathTo, type Query } from '../paths.js';
import { within } from '../visit.js';
import type { Action } from './action.js';

const home = ({ id = '' }: Query): string => deliveryPath(id);

const OVERTAKEN = note(
  'warning',
  html`<p>
    <strong>A newer failure or recovery of this job has overtaken this one.</strong> Its reader would take the
    older news for the latest.
  </p>`,
);

function describe(delivery: Delivery): Html {
  const { tenant, channel_id, event, test } = delivery;
  const about = !test && html` of ${jobLink(tenant, event.job.id, event.job.name)}`;
  return html`The ${nameOf(delivery).toLowerCase()}${about} to
  ${channelLink(tenant, channel_id)}${ofTenant(tenant)}`;
}

export const deliveryActions: Record<string, Action> = {
  replay: {
    doing: 'Replaying the delivery',
    home,
    asksAgain: true,
    async ask(visit) {
      const delivery = await visit.notifier.deliveries.replay(visit.query.id ?? '', { dry_run: true });
      const isOvertaken = delivery.warning !== null;
      return {
        title: 'Replay this delivery?',
        body: [
          html`<p>${describe(delivery)} will be sent again, with fresh attempts.</p>`,
          delivery.state === 'delivered' &&
            note('warning', html`<p>It was delivered, so the receiver will get it twice.</p>`),
          isOvertaken && OVERTAKEN,
          !delivery.test && (await channelWarning(visit, delivery.tenant, delivery.channel_id)),
        ],
        confirm: isOvertaken ? 'Replay it anyway' : 'Replay it',
        isHarmful: isOvertaken,
      };
    },
    async perform({ notifier, query: { id = '' } }) {
      const { warning } = await notifier.deliveries.replay(id);
      return {
        tone: warning === null ? 'good' : 'warning',
        text: `The delivery was queued again. ${warning ?? ''}`,
      };
    },
  },

  'replay-many': {
    doing: 'Replaying the deliveries',
    home: ({ tenant, channel, job, since, until }) =>
      pathTo('/deliveries', { tenant, channel, job, since, until }),
    async perform({ notifier, query }) {
      const { replayed, superseded } = await within(notifier, query.tenant).deliveries.replayMany(
        readReplayFilter(query),
      );
      const skipped =
        superseded === 0 ? '' : ` Skipped ${number(superseded)} that a newer event has overtaken.`;
      return {
        tone: replayed === 0 ? 'warning' : 'good',
        text: `Queued ${deliveriesCounted(replayed)} again.${skipped}`,
      };
    },
  },

  send: {
    doing: 'Sending the delivery now',
    home,
    async perform({ notifier, query: { id = '' } }) {
      const { waiting } = await notifier.deliveries.send(id);
      if (waiting === null || waiting.reason === 'queued')
        return { tone: 'good', text: 'The delivery goes as soon as a worker takes it.' };
      return {
        tone: 'warning',
        text: `Only a backoff can be skipped, and the delivery still waits. ${describeWait(waiting)}`,
      };
    },
  },

  cancel: {
    doing: 'Cancelling the delivery',
    home,
    async ask({ notifier, query: { id = '' } }) {
      return {
        title: 'Cancel this delivery?',
        body: html`<p>${describe(await notifier.deliveries.get(id))} will not be sent.</p>
          <p>It fails as cancelled, and can be replayed.</p>`,
        confirm: 'Cancel the delivery',
        isHarmful: true,
      };
    },
    async perform({ notifier, query: { id = '' } }) {
      await notifier.deliveries.cancel(id);
      return { tone: 'good', text: 'The delivery is cancelled.' };
    },
  },
};

import { counted } from '../format.js';
import { html } from '../html.js';
import { channelLink, ofTenant } from '../parts/links.js';
import { channelPath, type Query } from '../paths.js';
import { within } from '../visit.js';
import type { Action } from './action.js';

const home = ({ tenant, id = '' }: Query): string => channelPath(tenant, id);

export const channelActions: Record<string, Action> = {
  test: {
    doing: 'Sending a test',
    home,
    async perform({ notifier, query: { tenant, id = '' } }) {
      const { state, reason } = await within(notifier, tenant).channels.test(id);
      if (state === 'delivered') return { tone: 'good', text: 'The test was delivered.' };
      return { tone: 'bad', text: `The test failed. ${reason?.message ?? ''}` };
    },
  },

  disable: {
    doing: 'Disabling the channel',
    home,
    async ask({ notifier, query: { tenant, id = '' } }) {
      const { pending } = await within(notifier, tenant).channels.get(id);
      return {
        title: 'Disable this channel?',
        body: html`<p>
            Nothing will be sent to ${channelLink(tenant, id)}${ofTenant(tenant)}, so it will not hear of a
            job that is down.
          </p>
          <p>
            ${pending > 0 && `Its ${counted(pending, 'pending delivery', 'pending deliveries')} will fail.`}
            New deliveries will fail until it is enabled. They can be replayed then.
          </p>`,
        confirm: 'Disable the channel',
        isHarmful: true,
      };
    },
    async perform({ notifier, query: { tenant, id = '' } }) {
      await within(notifier, tenant).channels.disable(id);
      return { tone: 'good', text: 'The channel is disabled.' };
    },
  },

  enable: {
    doing: 'Enabling the channel',
    home,
    async perform({ notifier, query: { tenant, id = '' } }) {
      const { status } = await within(notifier, tenant).channels.enable(id);
      if (status === 'disabled')
        return {
          tone: 'warning',
          text: 'The channel is enabled, but gets nothing while its tenant is suspended.',
        };
      return {
        tone: 'good',
        text: 'The channel is enabled. What failed meanwhile goes out only if you replay it.',
      };
    },
  },
};

import { html } from '../html.js';
import { channelLink, ofTenant } from '../parts/links.js';
import { whileSwitchedOff } from '../parts/waits.js';
import { channelPath, type Query } from '../paths.js';
import { within } from '../visit.js';
import { AFTERWARDS } from '../words.js';
import type { Action } from './action.js';

const home = ({ tenant, id = '' }: Query): string => channelPath(tenant, id);

export const channelActions: Record<string, Action> = {
  test: {
    doing: 'Sending a test',
    subject: 'test',
    home,
    async perform({ notifier, query: { tenant, id = '' } }) {
      const { state, reason } = await within(notifier, tenant).channels.test(id);
      if (state === 'delivered') return { tone: 'good', text: 'The test was delivered.' };
      return { tone: 'bad', text: `The test failed. ${reason?.message ?? ''}` };
    },
  },

  disable: {
    doing: 'Disabling the channel',
    subject: 'channel',
    home,
    async ask({ notifier, lookups, query: { tenant, id = '' } }) {
      const { name, pending } = await within(notifier, tenant).channels.get(id);
      return {
        title: 'Disable this channel?',
        body: html`<p>
            Nothing will be sent to ${channelLink(tenant, id, name, Infinity)}${ofTenant(tenant)}, so it will
            not hear of a job that is down.
          </p>
          <p>${whileSwitchedOff(pending, await lookups.standstill(), 'enabled')}</p>`,
        answers: { 'Disable the channel': undefined },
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
    subject: 'channel',
    home,
    async perform({ notifier, query: { tenant, id = '' } }) {
      const { suspended, health } = await within(notifier, tenant).channels.enable(id);
      if (suspended)
        return {
          tone: 'warning',
          text: 'The channel is enabled, but gets nothing while its tenant is suspended.',
        };
      if (health.status !== 'active')
        return {
          tone: 'warning',
          text: `The channel is enabled, but is ${health.status} until its next success.`,
        };
      return { tone: 'good', text: `The channel is enabled. ${AFTERWARDS}` };
    },
  },
};

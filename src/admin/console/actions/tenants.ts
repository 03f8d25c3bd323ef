import { counted } from '../format.js';
import { html } from '../html.js';
import { tenantLink } from '../parts/links.js';
import { whileSwitchedOff } from '../parts/waits.js';
import { tenantPath, type Query } from '../paths.js';
import { AFTERWARDS } from '../words.js';
import type { Action } from './action.js';

const home = ({ id = '' }: Query): string => tenantPath(id);

export const tenantActions: Record<string, Action> = {
  suspend: {
    doing: 'Suspending the tenant',
    subject: 'tenant',
    home,
    async ask({ notifier, lookups, query }) {
      const { id, channels, pending } = await notifier.tenants.get(query.id ?? '');
      return {
        title: 'Suspend this tenant?',
        body: html`<p>
            Nothing will be sent to the ${counted(channels, 'channel')} of ${tenantLink(id, Infinity)}, so it
            will not hear of a job that is down.
          </p>
          <p>${whileSwitchedOff(pending, await lookups.standstill(), 'resumed')}</p>`,
        answers: { 'Suspend the tenant': undefined },
        isHarmful: true,
      };
    },
    async perform({ notifier, query: { id = '' } }) {
      await notifier.tenants.suspend(id);
      return { tone: 'good', text: 'The tenant is suspended.' };
    },
  },

  'resume-tenant': {
    doing: 'Resuming the tenant',
    subject: 'tenant',
    home,
    async perform({ notifier, query: { id = '' } }) {
      await notifier.tenants.resume(id);
      return { tone: 'good', text: `The tenant is resumed. ${AFTERWARDS}` };
    },
  },
};

import { counted } from '../format.js';
import { html } from '../html.js';
import { tenantLink } from '../parts/links.js';
import { tenantPath, type Query } from '../paths.js';
import type { Action } from './action.js';

const home = ({ id = '' }: Query): string => tenantPath(id);

export const tenantActions: Record<string, Action> = {
  suspend: {
    doing: 'Suspending the tenant',
    home,
    async ask({ notifier, query }) {
      const { id, channels, pending } = await notifier.tenants.get(query.id ?? '');
      return {
        title: 'Suspend this tenant?',
        body: html`<p>
            Nothing will be sent to the ${counted(channels, 'channel')} of ${tenantLink(id)}, so it will not
            hear of a job that is down.
          </p>
          <p>
            ${pending > 0 && `Its ${counted(pending, 'pending delivery', 'pending deliveries')} will fail.`}
            New deliveries will fail until it is resumed. They can be replayed then.
          </p>`,
        confirm: 'Suspend the tenant',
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
    home,
    async perform({ notifier, query: { id = '' } }) {
      await notifier.tenants.resume(id);
      return {
        tone: 'good',
        text: 'The tenant is resumed. What failed meanwhile goes out only if you replay it.',
      };
    },
  },
};

import { queueNameSchema } from '../../../operations/queues.js';
import { parseRequest } from '../../../operations/requests.js';
import { html } from '../html.js';
import { pathTo } from '../paths.js';
import type { Action } from './action.js';

const home = (): string => pathTo('');

const EFFECTS = {
  deliveries:
    'Nothing will go out, to any channel of any tenant. Attempts under way finish, and new messages are still accepted and kept.',
  inbox:
    'Messages in the inbox and the stream will wait unread. What comes by HTTP or the library still goes out, and so does what is already accepted.',
};

export const queueActions: Record<string, Action> = {
  pause: {
    doing: 'Pausing the queue',
    subject: 'queue',
    home,
    ask({ query }) {
      const name = parseRequest(queueNameSchema, query.id, 'id');
      return Promise.resolve({
        title: `Pause the ${name} queue?`,
        body: html`<p>${EFFECTS[name]}</p>
          <p>It stays paused until someone resumes it.</p>`,
        answers: { 'Pause the queue': undefined },
        isHarmful: true,
      });
    },
    async perform({ notifier, query: { id = '' } }) {
      const { name } = await notifier.queues.pause(id);
      return { tone: 'good', text: `The ${name} queue is paused.` };
    },
  },

  resume: {
    doing: 'Resuming the queue',
    subject: 'queue',
    home,
    async perform({ notifier, query: { id = '' } }) {
      const { name } = await notifier.queues.resume(id);
      return { tone: 'good', text: `The ${name} queue is resumed.` };
    },
  },
};

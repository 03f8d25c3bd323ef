import type { Mail } from '../../egress/mail/mail.js';
import { digestContent, fitsMail } from './digest.js';
import { messageContent } from './message.js';
import { interpretReply } from './reply.js';
import { schema, type EmailSettings } from './settings.js';
import { digestThread, threadOf } from './thread.js';
import type { Provider } from '../provider.js';
import { summarise } from '../summary.js';

// A shorter name before the @ is given away by its first letter, and is also a part of many words.
const SHORTEST_NAME = 4;

export const email: Provider<EmailSettings, 'mail'> = {
  way: 'mail',
  schema,

  describe({ to }) {
    const [name = '', domain = ''] = to.split('@');
    const isLong = name.length >= SHORTEST_NAME;
    const secrets = isLong ? [to, name] : [to];
    return {
      // With no slash in it, so that the dispatcher takes all mail for one host, as the relay is.
      masked: `${(isLong && /^[a-z\d]/i.exec(name)?.[0]) || ''}…@${domain}`,
      isSigned: false,
      secrets: secrets.flatMap((secret) => [secret, secret.toLowerCase(), secret.toUpperCase()]),
    };
  },

  pace: ({ to }) => ({ destination: `mailto:${to.toLowerCase()}`, intervalMs: 1000 }),

  repliesToAlerts: true,

  render: (settings, event, _now, origin): Mail => ({
    to: settings.to,
    unsubscribeUrl: settings.unsubscribe_url,
    ...messageContent(summarise(event, origin, settings)),
    ...threadOf(event, origin),
  }),

  digest: {
    fits: fitsMail,
    render: ({ to, unsubscribe_url }, summary, origin, covered): Mail => ({
      to,
      unsubscribeUrl: unsubscribe_url,
      ...digestContent(summary),
      ...digestThread(covered, origin),
    }),
  },

  interpret: interpretReply,
};

import { z } from 'zod';
import { expecting, nullable } from '../contract/fields.js';
import { contractHeaders } from '../contract/signature.js';
import type { Provider } from './provider.js';
import { interpretStatus } from './status.js';

const schema = z.strictObject({
  url: z
    .string(expecting('the full URL, such as https://example.com/hook'))
    .trim()
    .max(4096, 'is longer than 4,096 characters'),
  // Not trimmed: the receiver signs with the exact bytes that it was given.
  secret: nullable(z.string(expecting('a string')).max(1024, 'is longer than 1,024 characters')),
});

export const webhook: Provider<z.infer<typeof schema>> = {
  schema,

  describe: ({ url, secret }) => ({
    url,
    masked: `${URL.parse(url)?.host ?? ''}/…`,
    isSigned: secret !== null,
    secrets: secret === null ? [] : [secret],
  }),

  pace({ url }) {
    const { origin, pathname, search } = new URL(url);
    return { destination: origin + pathname + search, intervalMs: 0 };
  },

  render({ url, secret }, event, now) {
    const body = JSON.stringify(event);
    const headers = {
      'User-Agent': 'CronEngine-Webhook/1',
      ...contractHeaders(event, body, secret ?? undefined, now),
    };
    return { url: new URL(url), headers, body };
  },

  interpret(response, now) {
    const isRedirect = response.status >= 300 && response.status < 400;
    const advice = isRedirect ? ' Redirects are not followed: give the channel the final URL.' : '';
    return interpretStatus(response, now, `The receiver answered HTTP ${response.status}.${advice}`);
  },
};

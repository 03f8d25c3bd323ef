import { z } from 'zod';
import { expecting, nullable } from '../../contract/fields.js';
import { contractHeaders } from '../../contract/signature.js';
import { basicCredentials, withoutLogin } from '../../egress/http.js';
import type { Provider } from '../provider.js';
import { interpretStatus } from '../status.js';
import { hasAuthorization, headersField, secretsIn } from './headers.js';
import { encodedKeyOf, standardHeaders, standardSecretsField } from './standard.js';

const fields = z.strictObject({
  url: z
    .string(expecting('the full URL, such as https://example.com/hook'))
    .trim()
    .max(4096, 'is longer than 4,096 characters'),
  // Not trimmed: the receiver signs with the exact bytes that it was given.
  secret: nullable(z.string(expecting('a string')).max(1024, 'is longer than 1,024 characters')),
  headers: headersField,
  standard_secrets: standardSecretsField,
});

function hasUser(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && basicCredentials(url) !== undefined;
}

const schema = fields.refine(({ url, headers }) => !(hasAuthorization(headers) && hasUser(url)), {
  path: ['headers'],
  error: 'has Authorization, and the URL has a user or password; give only one of them',
});

export const webhook: Provider<z.infer<typeof schema>> = {
  schema,

  describe: ({ url, secret, headers, standard_secrets = [] }) => ({
    url,
    masked: `${URL.parse(url)?.host ?? ''}/…`,
    isSigned: secret !== null || standard_secrets.length > 0,
    secrets: [
      ...(secret === null ? [] : [secret]),
      ...secretsIn(headers),
      ...standard_secrets.map(encodedKeyOf),
    ],
  }),

  // Not `headers`, which a producer's own account of a request may well have.
  credentials: { fields: ['secret', 'standard_secrets'], form: /whsec_[A-Za-z\d+/]{32}/ },

  // A receiver limits each of its accounts apart, and any of the credentials may be what names the account.
  pace({ url, headers }) {
    const { origin, pathname, search, username, password } = new URL(url);
    const destination = JSON.stringify([origin + pathname + search, username, password, headers]);
    return { destination, intervalMs: 0 };
  },

  address: ({ url }) => withoutLogin(url),

  render({ url, secret, headers: own, standard_secrets }, event, now) {
    const body = JSON.stringify(event);
    const headers = {
      ...own,
      'User-Agent': 'CronEngine-Webhook/1',
      ...contractHeaders(event, body, secret ?? undefined, now),
      ...(standard_secrets && standardHeaders(event.id, body, standard_secrets, now)),
    };
    return { url: new URL(url), headers, body };
  },

  interpret(response, now) {
    const isRedirect = response.status >= 300 && response.status < 400;
    const advice = isRedirect ? ' Redirects are not followed: give the channel the final URL.' : '';
    return interpretStatus(response, now, `The receiver answered HTTP ${response.status}.${advice}`);
  },
};

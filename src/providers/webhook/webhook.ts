import { z } from 'zod';
import { expecting, nullable } from '../../contract/fields.js';
import { contractHeaders } from '../../contract/signature.js';
import { basicCredentials, withoutLogin } from '../../egress/http.js';
import { recognise, type Terms } from '../known-url.js';
import type { Provider } from '../provider.js';
import { interpretStatus } from '../status.js';
import { authorizationIn, headersField, secretsIn } from './headers.js';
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

const schema = fields.refine(({ url, headers }) => !(authorizationIn(headers) && hasUser(url)), {
  path: ['headers'],
  error: 'has Authorization, and the URL has a user or password; give only one of them',
});

type WebhookSettings = z.infer<typeof schema>;

/** A provider counts all that our address sends it, whatever the channel's type. */
function termsAt({ url: text, headers }: WebhookSettings): Terms | undefined {
  const url = new URL(text);
  const known = recognise(url);
  const terms = known?.terms?.(url, authorizationIn(headers));
  return terms && { ...terms, pace: { provider: known?.type, ...terms.pace } };
}

export const webhook: Provider<WebhookSettings> = {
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
  pace(settings) {
    const { url, headers } = settings;
    const { origin, pathname, search, username, password } = new URL(url);
    const destination = JSON.stringify([origin + pathname + search, username, password, headers]);
    return termsAt(settings)?.pace ?? { destination, intervalMs: 0 };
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

  isInvalid: (response, settings) =>
    response.status >= 400 && termsAt(settings)?.isInvalid(response) === true,

  interpret(response, now, settings) {
    const terms = response.status === 429 ? termsAt(settings) : undefined;
    if (terms) return terms.interpret(response, now);
    const isRedirect = response.status >= 300 && response.status < 400;
    const advice = isRedirect ? ' Redirects are not followed: give the channel the final URL.' : '';
    return interpretStatus(response, now, `The receiver answered HTTP ${response.status}.${advice}`);
  },
};

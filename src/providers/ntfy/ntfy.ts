import { basicCredentials, withoutLogin, type OutboundRequest } from '../../egress/http.js';
import { requestTo } from '../chat/request.js';
import { fitsNtfy, ntfyDigest, ntfyMessage, type Notification } from './message.js';
import { interpretNtfy } from './response.js';
import { schema, topicOf, type NtfySettings } from './settings.js';
import type { Limits, Provider } from '../provider.js';
import { summarise } from '../summary.js';

export const PUBLIC_SERVER = 'ntfy.sh';

// A server's defaults for each address that sends, less five of its 60 for requests whose end we do not see.
const limits = { requests: { burst: 55, refillMs: 5000 }, failedLogins: { burst: 30, refillMs: 60_000 } };

// It takes 250 messages a day from an address, of which this gives a tenant 92 at most. A token may have a paid plan,
// which is counted apart.
export const publicLimits: Limits = {
  ...limits,
  ration: { burst: 20, refillMs: 20 * 60_000 },
  everyRun: { burst: 10, refillMs: 40 * 60_000 },
};

/** The credentials that a server finds in a request. It takes one with any other scheme as anonymous. */
export function loginOf({ searchParams }: URL, header = ''): string | undefined {
  const encoded = searchParams.get('authorization') || searchParams.get('auth');
  return /^(?:basic|bearer) +(.+)/i.exec(
    encoded ? Buffer.from(encoded, 'base64url').toString() : header,
  )?.[1];
}

/** JSON goes to the server's root: at the topic's own URL it would be shown as it is. */
function publish(settings: NtfySettings, notification: Notification): OutboundRequest {
  const { url, token } = settings;
  const body = JSON.stringify({ topic: topicOf(settings), ...notification });
  return requestTo(new URL('.', url), body, token === undefined ? {} : { Authorization: `Bearer ${token}` });
}

export const ntfy: Provider<NtfySettings> = {
  schema,

  describe: (settings) => ({
    url: settings.url,
    masked: `${new URL(settings.url).host}/…`,
    isSigned: false,
    secrets: [topicOf(settings), settings.token ?? ''],
  }),

  credentials: { fields: ['token'], form: /\btk_[a-z\d]{29}\b|^ntfy\.sh\// },

  pace({ url: text, token }) {
    const url = new URL(text);
    const host = url.hostname.replace(/\.$/, '');
    return {
      // With the token, so that a channel which waits with a bad one does not hold the topic's turn.
      destination: `${text} ${token ?? ''}`,
      intervalMs: 1000,
      provider: host === PUBLIC_SERVER ? host : 'ntfy',
      account: `${host}:${url.port}`,
      logsIn: (token ?? basicCredentials(url)) !== undefined,
    };
  },

  address: ({ url }) => withoutLogin(url),

  limits,

  isInvalid: ({ status }) => status === 401,

  render: (settings, event, _now, origin) =>
    publish(settings, ntfyMessage(summarise(event, origin, settings))),

  digest: { fits: fitsNtfy, render: (settings, summary) => publish(settings, ntfyDigest(summary)) },

  interpret: interpretNtfy,
};

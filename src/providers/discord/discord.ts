import { z } from 'zod';
import type { OutboundRequest } from '../../egress/http.js';
import { pastedUrl, type Normalised } from '../chat/pasted-url.js';
import { readerFields } from '../reader.js';
import { discordDigest, fitsDiscord } from './digest.js';
import { discordMessage } from './message.js';
import { interpretDiscord } from './response.js';
import type { Provider } from '../provider.js';
import { summarise } from '../summary.js';

const HOST = /^((ptb|canary|www)\.)?discord(app)?\.com$/;
const PATH = /^\/api(?:\/v\d+)?\/webhooks\/(\d{1,20}\/[\w-]+)(?:\/slack|\/github)?\/?$/;

function normalise({ hostname, pathname, searchParams }: URL): Normalised {
  if (!HOST.test(hostname)) return { problem: 'is not on discord.com' };
  if (pathname.startsWith('/channels/')) return { problem: 'is a link to a Discord channel, not a webhook' };
  const [, idAndToken] = PATH.exec(pathname) ?? [];
  if (idAndToken === undefined) return { problem: 'is not a whole webhook URL' };

  // Without a version Discord serves v6, whose retry delays are in milliseconds.
  const url = `https://discord.com/api/v10/webhooks/${idAndToken}`;
  const [thread, ...others] = new Set(searchParams.getAll('thread_id').filter(Boolean));
  if (thread === undefined) return url;
  if (others.length > 0) return { problem: 'has more than one thread_id' };
  if (!/^\d{1,20}$/.test(thread)) return { problem: 'has a thread_id that is not a number' };
  return `${url}?thread_id=${thread}`;
}

const schema = z.strictObject({
  url: pastedUrl(
    'what "Copy Webhook URL" gives under Edit Channel > Integrations, such as https://discord.com/api/webhooks/…/…',
    normalise,
  ),
  ...readerFields,
});

function requestTo(webhook: string, body: string): OutboundRequest {
  const url = new URL(webhook);
  // Otherwise Discord answers 204 even for a message that it does not save.
  url.searchParams.set('wait', 'true');
  return { url, headers: { 'User-Agent': 'DiscordBot (https://cronengine.com, 1)' }, body };
}

export const discord: Provider<z.infer<typeof schema>> = {
  schema,

  describe: ({ url }) => ({
    url,
    masked: 'discord.com/…',
    isSigned: false,
    secrets: new URL(url).pathname.split('/').slice(-1),
  }),

  // 30 a minute for a Discord channel, its threads included.
  pace: ({ url }) => ({ destination: url.replace(/\?.*/, ''), intervalMs: 2000 }),

  address: ({ url }) => url,

  // For each address that sends, which the fleet takes to be one.
  limits: { perSecond: 50, invalid: { most: 10_000, withinMs: 600_000 } },

  // 404 is not in that count, but Discord also restricts a sender that keeps calling deleted webhooks.
  isInvalid: ({ status, headers }) =>
    [401, 403, 404, 429].includes(status) && headers['x-ratelimit-scope'] !== 'shared',

  render: (settings, event, _now, origin) =>
    requestTo(settings.url, discordMessage(summarise(event, origin, settings))),

  digest: { fits: fitsDiscord, render: ({ url }, summary) => requestTo(url, discordDigest(summary)) },

  interpret: interpretDiscord,
};

import { z } from 'zod';
import { pastedUrl, type Normalised } from '../chat/pasted-url.js';
import { requestTo } from '../chat/request.js';
import { readerFields } from '../reader.js';
import { fitsMattermost, mattermostDigest, mattermostMessage } from './message.js';
import { interpretMattermost } from './response.js';
import type { Provider } from '../provider.js';
import { summarise } from '../summary.js';

function normalise(url: URL): Normalised {
  const [, path] = /^(.*\/hooks\/[A-Za-z\d]+)\/?$/.exec(url.pathname) ?? [];
  if (path === undefined) return { problem: 'is not a whole webhook URL' };
  return Object.assign(url, { pathname: path, search: '', hash: '' }).href;
}

const schema = z.strictObject({
  url: pastedUrl(
    'the URL under Integrations > Incoming Webhooks, such as https://chat.example.com/hooks/…',
    normalise,
    { isSelfHosted: true },
  ),
  ...readerFields,
});

export const mattermost: Provider<z.infer<typeof schema>> = {
  schema,

  describe: ({ url }) => ({
    url,
    masked: `${new URL(url).host}/…`,
    isSigned: false,
    secrets: url.split('/').slice(-1),
  }),

  credentials: { form: /\/hooks\/[a-z\d]{26}\b/ },

  // A server has no limit by default. This is for its readers, and for digests.
  pace: ({ url }) => ({ destination: url, intervalMs: 1000 }),

  render: (settings, event, _now, origin) =>
    requestTo(settings.url, JSON.stringify({ text: mattermostMessage(summarise(event, origin, settings)) })),

  digest: {
    fits: fitsMattermost,
    render: ({ url }, summary) => requestTo(url, JSON.stringify({ text: mattermostDigest(summary) })),
  },

  interpret: interpretMattermost,
};

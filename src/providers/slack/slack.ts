import { z } from 'zod';
import { pastedUrl, type Normalised } from '../chat/pasted-url.js';
import { requestTo } from '../chat/request.js';
import { readerFields } from '../reader.js';
import type { Provider } from '../provider.js';
import { fitsSlack, slackDigest } from './digest.js';
import { slackMessage } from './message.js';
import { interpretSlack } from './response.js';
import { summarise } from '../summary.js';

const HOSTS = ['hooks.slack.com', 'hooks.slack-gov.com'];

function normalise({ hostname, pathname }: URL): Normalised {
  if (!HOSTS.includes(hostname)) return { problem: `is not on ${HOSTS.join(' or ')}` };
  if (/^\/(triggers|workflows)\//.test(pathname)) {
    return { problem: 'starts a Slack workflow, which cannot take a message' };
  }
  const [, path] = /^(\/services(?:\/[\w-]+){3})\/?$/.exec(pathname) ?? [];
  return path === undefined ? { problem: 'is not a whole webhook URL' } : `https://${hostname}${path}`;
}

const schema = z.strictObject({
  url: pastedUrl(
    "the URL on your Slack app's Incoming Webhooks page, such as https://hooks.slack.com/services/T…/B…/…",
    normalise,
  ),
  ...readerFields,
});

export const slack: Provider<z.infer<typeof schema>> = {
  schema,

  describe: ({ url }) => ({
    url,
    masked: `${new URL(url).host}/…`,
    isSigned: false,
    secrets: url.split('/').slice(-1),
  }),

  pace: ({ url }) => ({ destination: url, intervalMs: 1000 }),

  render: (settings, event, _now, origin) =>
    requestTo(settings.url, slackMessage(summarise(event, origin, settings))),

  digest: { fits: fitsSlack, render: ({ url }, summary) => requestTo(url, slackDigest(summary)) },

  interpret: interpretSlack,
};

import type { z } from 'zod';
import { requestTo } from '../chat/request.js';
import type { Provider } from '../provider.js';
import { summarise } from '../summary.js';
import { fitsTeams, teamsDigest } from './digest.js';
import { teamsMessage } from './message.js';
import { interpretTeams } from './response.js';
import { schema } from './settings.js';

export const teams: Provider<z.infer<typeof schema>> = {
  schema,

  describe({ url }) {
    const { host, searchParams } = new URL(url);
    return { url, masked: `${host}/…`, isSigned: false, secrets: searchParams.getAll('sig') };
  },

  credentials: { form: /\/triggers\/manual\/|\bsig=[\w-]{43}/ },

  pace: ({ url }) => ({ destination: url, intervalMs: 1000, account: url }),

  // A workflow is reported to post 25 times in five minutes, and a post that fails is never reported back.
  limits: { requests: { burst: 10, refillMs: 20_000 } },

  render: (settings, event, _now, origin) =>
    requestTo(settings.url, teamsMessage(summarise(event, origin, settings))),

  digest: { fits: fitsTeams, render: ({ url }, summary) => requestTo(url, teamsDigest(summary)) },

  interpret: interpretTeams,
};

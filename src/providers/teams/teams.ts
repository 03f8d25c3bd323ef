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

  pace: ({ url }) => ({ destination: url, intervalMs: 1000, account: new URL(url).hostname }),

  // One owner's workflows together post 25 times in five minutes, and a post that fails is never reported back. The URL
  // does not name its owner, to whom tenant and host come nearest.
  limits: { requests: { burst: 10, refillMs: 20_000 }, isPerTenant: true },

  render: (settings, event, _now, origin) =>
    requestTo(settings.url, teamsMessage(summarise(event, origin, settings))),

  digest: { fits: fitsTeams, render: ({ url }, summary) => requestTo(url, teamsDigest(summary)) },

  interpret: interpretTeams,
};

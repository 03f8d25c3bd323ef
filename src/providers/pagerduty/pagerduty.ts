import { requestTo } from '../chat/request.js';
import { ALERTS_PATH, pagerDutyMessage } from './message.js';
import { interpretPagerDuty } from './response.js';
import { schema, type PagerDutySettings } from './settings.js';
import type { Provider } from '../provider.js';

function hostOf({ region }: PagerDutySettings): string {
  return region === 'eu' ? 'events.eu.pagerduty.com' : 'events.pagerduty.com';
}

export const pagerduty: Provider<PagerDutySettings> = {
  schema,

  describe: (settings) => ({
    url: `https://${hostOf(settings)}${ALERTS_PATH}`,
    masked: `${hostOf(settings)}/…`,
    isSigned: false,
    secrets: [settings.routing_key],
  }),

  // A key has no form of its own: many an id is 32 letters and digits too.
  credentials: { fields: ['routing_key'] },

  // 120 a minute for a key.
  pace: ({ routing_key }) => ({ destination: routing_key, intervalMs: 500 }),

  address: (settings) => `${hostOf(settings)}/${settings.routing_key}`,

  holdsAlerts: true,

  render(settings, event, _now, origin) {
    const { path, body } = pagerDutyMessage(settings, event, origin);
    return requestTo(`https://${hostOf(settings)}${path}`, JSON.stringify(body));
  },

  interpret: interpretPagerDuty,
};

import { requestTo } from '../chat/request.js';
import type { Provider } from '../provider.js';
import { summarise } from '../summary.js';
import { fitsTelegram, telegramDigest } from './digest.js';
import { telegramMessage } from './message.js';
import { interpretTelegram } from './response.js';
import { schema, type TelegramSettings } from './settings.js';

function urlOf({ bot_token }: TelegramSettings): string {
  return `https://api.telegram.org/bot${bot_token}/sendMessage`;
}

export const telegram: Provider<TelegramSettings> = {
  schema,

  describe(settings) {
    const { bot_token, chat_id, thread_id } = settings;
    return {
      url: urlOf(settings),
      masked: `chat ${chat_id}${thread_id === null ? '' : `, topic ${thread_id}`}`,
      isSigned: false,
      secrets: [bot_token, bot_token.replace(/^\d+:/, '')],
    };
  },

  // Each bot has its own allowance in a chat: one a second to a person, 20 a minute to a group.
  pace: ({ bot_token, chat_id }) => ({
    destination: `${bot_token}/${chat_id}`,
    intervalMs: /^\d/.test(chat_id) ? 1000 : 3000,
    account: bot_token,
  }),

  address: ({ chat_id, thread_id }) => `${chat_id} ${thread_id ?? ''}`,

  limits: { perSecond: 30 },

  render: (settings, event, _now, origin) =>
    requestTo(urlOf(settings), telegramMessage(summarise(event, origin, settings), settings)),

  digest: {
    fits: fitsTelegram,
    render: (settings, summary) => requestTo(urlOf(settings), telegramDigest(summary, settings)),
  },

  interpret: interpretTelegram,
};

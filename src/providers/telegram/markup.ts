import type { Opts } from '@grammyjs/types';
import type { Markup } from '../chat/markup.js';
import { escapeEntities } from '../chat/text.js';
import type { TelegramSettings } from './settings.js';

/** Telegram finds mentions and commands everywhere but in `code` and `pre`, so users' text goes only there. */
export const html: Markup = {
  bold: (text) => `<b>${text}</b>`,
  literal: (text) => `<code>${escapeEntities(text)}</code>`,
  block: (text) => `<pre>${escapeEntities(text)}</pre>`,
  link: (address, label) => `<a href="${escapeEntities(address)}">${label}</a>`,
};

export function telegramBody(html: string, { chat_id, thread_id }: TelegramSettings): string {
  return JSON.stringify({
    chat_id,
    ...(thread_id !== null && { message_thread_id: thread_id }),
    text: html,
    parse_mode: 'HTML',
    link_preview_options: { is_disabled: true },
  } satisfies Opts<never>['sendMessage']);
}

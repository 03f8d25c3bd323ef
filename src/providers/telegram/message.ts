import type { Opts } from '@grammyjs/types';
import type { Link } from '../chat/link.js';
import { escapeEntities } from '../chat/text.js';
import type { Summary } from '../summary.js';
import type { TelegramSettings } from './settings.js';

/** Telegram finds mentions and commands everywhere but in `code` and `pre`, so users' text goes only there. */
function literal(text: string, tag: 'code' | 'pre' = 'code'): string {
  return `<${tag}>${escapeEntities(text)}</${tag}>`;
}

function linkLine({ address, isClickable }: Link): string {
  return isClickable
    ? `<a href="${escapeEntities(address)}">View run history</a>`
    : `<b>Run history:</b> ${literal(address)}`;
}

/** The limit of 4,096 counts text once it is parsed, so the summary's own limits are enough. */
export function telegramMessage(summary: Summary, { chat_id, thread_id }: TelegramSettings): string {
  const { icon, outcome, name, note, error, facts, link, eventId } = summary;
  const paragraphs = [
    [`${icon} <b>${outcome}:</b> ${literal(name)}`, note, error && literal(error, 'pre')],
    facts.map(({ label, value }) => `<b>${label}:</b> ${value}`),
    [link && linkLine(link), `Event ID: ${literal(eventId)}`],
  ];
  return JSON.stringify({
    chat_id,
    ...(thread_id !== null && { message_thread_id: thread_id }),
    text: paragraphs.map((lines) => lines.filter(Boolean).join('\n')).join('\n\n'),
    parse_mode: 'HTML',
    link_preview_options: { is_disabled: true },
  } satisfies Opts<never>['sendMessage']);
}

import { writeMessage } from '../chat/markup.js';
import type { Summary } from '../summary.js';
import { html, telegramBody } from './markup.js';
import type { TelegramSettings } from './settings.js';

/** The limit of 4,096 counts text once it is parsed, so the summary's own limits are enough. */
export function telegramMessage(summary: Summary, settings: TelegramSettings): string {
  return telegramBody(writeMessage(summary, html), settings);
}

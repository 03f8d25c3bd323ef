import { plainText } from '../chat/markup.js';
import { writeDigest } from '../digest/markup.js';
import type { DigestSummary } from '../digest/summary.js';
import { html, telegramBody } from './markup.js';
import type { TelegramSettings } from './settings.js';

const LONGEST_TEXT = 4096;
// Telegram ignores any further tag, which would leave users' text free to ping.
const MOST_TAGS = 100;
// Links bring ENTITIES_TOO_LONG at about 9,500. Even at three bytes each, this is also within 32,768 bytes.
const LONGEST_HTML = 9000;

export function fitsTelegram(summary: DigestSummary): boolean {
  const source = writeDigest(summary, html);
  const tags = source.split('</').length - 1;
  return (
    tags <= MOST_TAGS &&
    source.length <= LONGEST_HTML &&
    writeDigest(summary, plainText).length <= LONGEST_TEXT
  );
}

export function telegramDigest(summary: DigestSummary, settings: TelegramSettings): string {
  return telegramBody(writeDigest(summary, html), settings);
}

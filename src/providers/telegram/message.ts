import type { Link } from '../chat/link.js';
import { joinParagraphs } from '../chat/text.js';
import type { Summary } from '../summary.js';
import { anchor, literal, telegramBody } from './markup.js';
import type { TelegramSettings } from './settings.js';

function linkLine({ address, isClickable }: Link): string {
  return isClickable ? anchor(address, 'View run history') : `<b>Run history:</b> ${literal(address)}`;
}

/** The limit of 4,096 counts text once it is parsed, so the summary's own limits are enough. */
export function telegramMessage(summary: Summary, settings: TelegramSettings): string {
  const { icon, outcome, name, note, error, facts, link, eventId } = summary;
  const paragraphs = [
    [`${icon} <b>${outcome}:</b> ${literal(name)}`, note, error && literal(error, 'pre')],
    facts.map(({ label, value }) => `<b>${label}:</b> ${value}`),
    [link && linkLine(link), `Event ID: ${literal(eventId)}`],
  ];
  return telegramBody(joinParagraphs(paragraphs), settings);
}

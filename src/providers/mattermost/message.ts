import type { Link } from '../chat/link.js';
import { joinParagraphs } from '../chat/text.js';
import { writeDigest } from '../digest/markup.js';
import type { DigestSummary } from '../digest/summary.js';
import type { Summary } from '../summary.js';
import { disarm, markdown } from './markup.js';

// A longer text is split into several posts, even inside code. The summary's own limits keep one event within it.
const LONGEST_POST = 16_383;

function linkLine({ address, isClickable }: Link): string {
  return isClickable
    ? markdown.link(address, 'View run history')
    : `Run history: ${markdown.literal(address)}`;
}

export function mattermostMessage(summary: Summary): string {
  const { icon, outcome, name, note, error, facts, link, eventId } = summary;
  const paragraphs = [
    [`${icon} **${outcome}:** ${markdown.literal(name)}`, note, error && markdown.block(error)],
    facts.map(({ label, value }) => `**${label}:** ${value}`),
    [link && linkLine(link), `Event ID: ${markdown.literal(eventId)}`],
  ];
  return disarm(joinParagraphs(paragraphs));
}

export function mattermostDigest(summary: DigestSummary): string {
  return disarm(writeDigest(summary, markdown));
}

export function fitsMattermost(summary: DigestSummary): boolean {
  return mattermostDigest(summary).length <= LONGEST_POST;
}

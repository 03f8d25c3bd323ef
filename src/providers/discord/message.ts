import { shortenMiddle } from '../../base/text.js';
import type { Link } from '../chat/link.js';
import { fit } from '../chat/text.js';
import type { Summary } from '../summary.js';
import { COLOURS, discordBody, escapeMarkdown, fence, maskedLink } from './markup.js';

// Shares of a description's 4,096, which leave room for the note.
const ERROR_SHARE = 1400;
const LINK_SHARE = 2400;

/** In the description: as the embed's `url`, a link that Discord dislikes would fail the whole message. */
function linkLine({ address, isClickable }: Link): string {
  return isClickable
    ? maskedLink(address, 'View run history')
    : `Run history:\n${fit(address, LINK_SHARE, fence)}`;
}

export function discordMessage(summary: Summary): string {
  const { tone, icon, outcome, name, note, error, facts, link, eventId } = summary;
  const description = [
    note,
    error && fit(error, ERROR_SHARE, fence, { cut: shortenMiddle }),
    link && linkLine(link),
  ]
    .filter(Boolean)
    .join('\n');
  return discordBody(`${icon} **${outcome}:** ${escapeMarkdown(name)}`, [
    {
      color: COLOURS[tone],
      ...(description !== '' && { description }),
      fields: facts.map(({ label, value }) => ({ name: label, value, inline: true })),
      // A footer has no Markdown.
      footer: { text: `Event ID: ${eventId}` },
    },
  ]);
}

import { shortenMiddle } from '../../base/text.js';
import { writeTitle } from '../chat/markup.js';
import { fit } from '../chat/text.js';
import type { Summary } from '../summary.js';
import { COLOURS, discordBody, fence, markdown, withFoot } from './markup.js';

// Shares of a description's 4,096, which leave room for the note and a fallback's reason.
const ERROR_SHARE = 1300;
const LINK_SHARE = 2100;

/** In the description: as the embed's `url`, a link that Discord dislikes would fail the whole message. */
function linkLine({ address, isClickable, label }: NonNullable<Summary['link']>): string {
  return isClickable ? markdown.link(address, label) : `Run history:\n${fit(address, LINK_SHARE, fence)}`;
}

export function discordMessage(summary: Summary): string {
  const { tone, note, error, fallback, facts, link, eventId, foot } = summary;
  const description = [
    note,
    error && fit(error, ERROR_SHARE, fence, { cut: shortenMiddle }),
    fallback && markdown.literal(fallback),
    link && linkLine(link),
  ]
    .filter(Boolean)
    .join('\n');
  const embed = {
    color: COLOURS[tone],
    ...(description !== '' && { description }),
    fields: facts.map(({ label, value }) => ({ name: label, value, inline: true })),
  };
  return discordBody(writeTitle(summary, markdown), [withFoot(embed, `Event ID: ${eventId}`, foot)]);
}

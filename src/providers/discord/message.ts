import type { RESTPostAPIWebhookWithTokenJSONBody } from 'discord-api-types/v10';
import type { Link } from '../chat/link.js';
import { fit } from '../chat/text.js';
import type { Summary } from '../summary.js';

const COLOURS: Readonly<Record<Summary['tone'], number>> = { bad: 0xd92d20, good: 0x12b76a, test: 0x2e90fa };

// Shares of a description's 4,096, which leave room for the note.
const ERROR_SHARE = 1400;
const LINK_SHARE = 2400;

/** For text within a line. A colon matters only where it could begin an emoji's name or a URL's `//`. */
function escapeMarkdown(text: string): string {
  return text.replace(/[\\*_~`|<[\]@]|:(?=\S)/g, '\\$&');
}

/** A backslash escapes nothing in a code block, so a zero-width space breaks up what would close it. */
function fence(text: string): string {
  return `\`\`\`\n${text.replace(/``(?=`)/g, '``\u200b')}\n\`\`\``;
}

/** In the description: as the embed's `url`, a link that Discord dislikes would fail the whole message. */
function linkLine({ address, isClickable }: Link): string {
  return isClickable ? `[View run history](${address})` : `Run history:\n${fit(address, LINK_SHARE, fence)}`;
}

export function discordMessage(summary: Summary): string {
  const { tone, icon, outcome, name, note, error, facts, link, eventId } = summary;
  const description = [note, error && fit(error, ERROR_SHARE, fence), link && linkLine(link)]
    .filter(Boolean)
    .join('\n');
  return JSON.stringify({
    // Outside the embed, so that it is the push preview, and shows to those who have embeds turned off.
    content: `${icon} **${outcome}:** ${escapeMarkdown(name)}`,
    embeds: [
      {
        color: COLOURS[tone],
        ...(description !== '' && { description }),
        fields: facts.map(({ label, value }) => ({ name: label, value, inline: true })),
        // A footer has no Markdown.
        footer: { text: `Event ID: ${eventId}` },
      },
    ],
    allowed_mentions: { parse: [] },
  } satisfies RESTPostAPIWebhookWithTokenJSONBody);
}

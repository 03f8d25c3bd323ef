import type { APIEmbed, RESTPostAPIWebhookWithTokenJSONBody } from 'discord-api-types/v10';
import type { Summary } from '../summary.js';

export const COLOURS: Readonly<Record<Summary['tone'], number>> = {
  bad: 0xd92d20,
  good: 0x12b76a,
  test: 0x2e90fa,
};

/** For text within a line. A colon matters only where it could begin an emoji's name or a URL's `//`. */
export function escapeMarkdown(text: string): string {
  return text.replace(/[\\*_~`|<[\]@]|:(?=\S)/g, '\\$&');
}

/** A backslash escapes nothing in a code block, so a zero-width space breaks up what would close it. */
export function fence(text: string): string {
  return `\`\`\`\n${text.replace(/``(?=`)/g, '``\u200b')}\n\`\`\``;
}

export function maskedLink(address: string, label: string): string {
  return `[${label}](${address})`;
}

/** `content` is outside the embeds, so it is the push preview, and shows to those who have embeds turned off. */
export function discordBody(content: string, embeds: APIEmbed[]): string {
  return JSON.stringify({
    content,
    embeds,
    allowed_mentions: { parse: [] },
  } satisfies RESTPostAPIWebhookWithTokenJSONBody);
}

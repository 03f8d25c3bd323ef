import type { APIEmbed, RESTPostAPIWebhookWithTokenJSONBody } from 'discord-api-types/v10';
import { writeSender, type Markup } from '../chat/markup.js';
import type { Foot } from '../foot.js';
import type { Summary } from '../summary.js';

export const COLOURS: Readonly<Record<Summary['tone'], number>> = {
  bad: 0xd92d20,
  good: 0x12b76a,
  test: 0x2e90fa,
};

/** For text within a line. A colon matters only where it could begin an emoji's name or a URL's `//`. */
function escapeMarkdown(text: string): string {
  return text.replace(/[\\*_~`|<[\]@]|:(?=\S)/g, '\\$&');
}

/** A backslash escapes nothing in a code block, so a zero-width space breaks up what would close it. */
export function fence(text: string): string {
  return `\`\`\`\n${text.replace(/``(?=`)/g, '``\u200b')}\n\`\`\``;
}

export const markdown: Markup = {
  bold: (text) => `**${text}**`,
  literal: escapeMarkdown,
  block: fence,
  link: (address, label) => `[${label}](${address})`,
};

/** A footer has no Markdown, so the foot's links go in fields above it. */
export function withFoot(embed: APIEmbed, smallPrint: string, foot: Foot): APIEmbed {
  const links = foot.links.map(({ address, label }) => ({
    name: 'Settings',
    value: markdown.link(address, label),
  }));
  return {
    ...embed,
    fields: [...(embed.fields ?? []), ...links],
    footer: { text: `${smallPrint}\n${writeSender(foot)}` },
  };
}

/** `content` is outside the embeds, so it is the push preview, and shows to those who have embeds turned off. */
export function discordBody(content: string, embeds: APIEmbed[]): string {
  return JSON.stringify({
    content,
    embeds,
    allowed_mentions: { parse: [] },
  } satisfies RESTPostAPIWebhookWithTokenJSONBody);
}

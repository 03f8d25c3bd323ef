import type { APIEmbed } from 'discord-api-types/v10';
import { writeHeadline, writeSection } from '../digest/markup.js';
import type { DigestSummary, Section } from '../digest/summary.js';
import { COLOURS, discordBody, markdown, withFoot } from './markup.js';

const LONGEST_DESCRIPTION = 4096;
const MOST_EMBED_TEXT = 6000;
// Discord documents no limit in bytes, but answers 500 to some 12,000 of them, and would on every retry.
const MOST_EMBED_BYTES = 9000;

/** One embed, or two if the section is too long for a description: never near the limit of ten in all. */
function sectionEmbeds(section: Section): APIEmbed[] {
  const descriptions: string[] = [];
  for (const piece of writeSection(section, markdown)) {
    const last = descriptions.at(-1);
    if (last === undefined || last.length + 1 + piece.length > LONGEST_DESCRIPTION) descriptions.push(piece);
    else descriptions[descriptions.length - 1] = `${last}\n${piece}`;
  }
  return descriptions.map((description, index) => ({
    color: COLOURS[section.tone],
    ...(index === 0 && { title: section.title }),
    description,
  }));
}

function embedsOf({ sections, footer, foot }: DigestSummary): APIEmbed[] {
  const embeds = sections.flatMap(sectionEmbeds);
  return embeds.with(-1, withFoot(embeds.at(-1) ?? {}, footer, foot));
}

export function fitsDiscord(summary: DigestSummary): boolean {
  const text = embedsOf(summary)
    .flatMap(({ title, description, fields = [], footer }) => [
      title,
      description,
      ...fields.map(({ name, value }) => name + value),
      footer?.text,
    ])
    .join('');
  return text.length <= MOST_EMBED_TEXT && Buffer.byteLength(text) <= MOST_EMBED_BYTES;
}

export function discordDigest(summary: DigestSummary): string {
  return discordBody(writeHeadline(summary, markdown), embedsOf(summary));
}

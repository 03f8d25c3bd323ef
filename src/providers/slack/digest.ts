import type { KnownBlock, RichTextBlock, RichTextSection, RichTextText } from '@slack/types';
import { plainText } from '../chat/markup.js';
import type { Line } from '../digest/line.js';
import { writeHeadline } from '../digest/markup.js';
import type { DigestSummary, Section } from '../digest/summary.js';
import { footBlock, header, slackBody } from './blocks.js';

// Slack documents no total, but refuses blocks that come to about 13,000 characters.
const MOST_BLOCK_BYTES = 12_000;

/** Rich text has no markup, so users' text needs no escapes there, even as a link's label. */
function words(text: string): RichTextText {
  return { type: 'text', text };
}

function paragraph(...elements: RichTextSection['elements']): RichTextSection {
  return { type: 'rich_text_section', elements };
}

function item({ name, link, note }: Line): RichTextSection {
  const after = `${note === null ? '' : ` (${note})`}${link?.isClickable === false ? ` · ${link.address}` : ''}`;
  return paragraph(
    link?.isClickable === true ? { type: 'link', url: link.address, text: name } : words(name),
    ...(after === '' ? [] : [words(after)]),
  );
}

function sectionBlock({ title, groups, unnamed }: Section): RichTextBlock {
  const elements: RichTextBlock['elements'] = [paragraph({ ...words(title), style: { bold: true } })];
  for (const { error, note, fallback, lines } of groups) {
    if (error !== null) elements.push({ type: 'rich_text_preformatted', elements: [words(error)] });
    for (const aside of [note, fallback]) if (aside !== null) elements.push(paragraph(words(aside)));
    elements.push({ type: 'rich_text_list', style: 'bullet', elements: lines.map(item) });
  }
  if (unnamed !== null) elements.push(paragraph(words(unnamed)));
  return { type: 'rich_text', elements };
}

/** A block for each section, so never near the limit of 50. */
function blocksOf(summary: DigestSummary): KnownBlock[] {
  return [
    header(writeHeadline(summary, plainText)),
    ...summary.sections.map(sectionBlock),
    footBlock(summary.footer, summary.foot),
  ];
}

export function fitsSlack(summary: DigestSummary): boolean {
  return Buffer.byteLength(JSON.stringify(blocksOf(summary))) <= MOST_BLOCK_BYTES;
}

export function slackDigest(summary: DigestSummary): string {
  return slackBody(writeHeadline(summary, plainText), blocksOf(summary));
}

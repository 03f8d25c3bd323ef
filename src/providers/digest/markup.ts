import { writeFoot, type Markup } from '../chat/markup.js';
import type { Line } from './line.js';
import type { DigestSummary, Section } from './summary.js';

export function writeHeadline({ headline: { lead, name, rest } }: DigestSummary, markup: Markup): string {
  return `${markup.bold(lead)}${name === null ? '' : ` (${markup.literal(name)})`}${rest}`;
}

/** The name is not the link's label: Discord reads no escapes in one, and Telegram cannot make one code. */
export function writeLine({ name, link, note }: Line, markup: Markup): string {
  const address =
    link && (link.isClickable ? markup.link(link.address, 'history') : markup.literal(link.address));
  return `• ${markup.literal(name)}${note === null ? '' : ` (${note})`}${address === null ? '' : ` · ${address}`}`;
}

/** What follows a section's title, in pieces that each start a line. An error stays with its first job. */
export function writeSection({ groups, unnamed }: Section, markup: Markup): string[] {
  const pieces = groups.flatMap(({ error, note, fallback, lines }) => {
    const asides = [note, fallback && markup.literal(fallback)].map(
      (text) => text && (markup.aside?.(text) ?? text),
    );
    const head = [error && markup.block(error), ...asides].filter(Boolean);
    return lines.map((line, index) => [...(index === 0 ? head : []), writeLine(line, markup)].join('\n'));
  });
  return unnamed === null ? pieces : [...pieces, unnamed];
}

/** A whole digest as one text. */
export function writeDigest(summary: DigestSummary, markup: Markup): string {
  return `${writeHeadline(summary, markup)}\n\n${writeBody(summary, markup)}`;
}

/** All that follows the headline. */
export function writeBody({ sections, footer, foot }: DigestSummary, markup: Markup): string {
  const written = sections.map((section) =>
    [markup.bold(section.title), ...writeSection(section, markup)].join('\n'),
  );
  return [...written, `${footer}\n${writeFoot(foot, markup)}`].join('\n\n');
}

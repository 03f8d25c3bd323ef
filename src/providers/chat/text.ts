import stripAnsi from 'strip-ansi';
import { shorten } from '../../base/text.js';

// Control characters, and the marks that would turn the rest of a line around.
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;
const VISIBLE = /[^\s\p{Default_Ignorable_Code_Point}]/u;

/** A user's text made fit to show, or null if none of it would be seen. */
export function readable(text: string): string | null {
  // strip-ansi passes over a text with no ESC or CSI, and so would leave 8-bit OSC and DCS strings in.
  const printable = stripAnsi(`\x1b[m${text.toWellFormed()}`)
    .replace(/\r\n?/g, '\n')
    .replace(UNPRINTABLE, '')
    .replace(/\n\s*\n/g, '\n\n')
    .trim();
  return VISIBLE.test(printable) ? printable : null;
}

export function readableLine(text: string): string | null {
  return readable(text)?.replace(/\s+/g, ' ') ?? null;
}

/** The three entities that both Slack and Telegram decode. */
export function escapeEntities(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** The greatest number up to `most` that fits, or else `least`. */
export function greatest(least: number, most: number, fits: (number: number) => boolean): number {
  if (most > least && fits(most)) return most;
  let [found, overflows] = [least, most];
  while (overflows - found > 1) {
    const middle = Math.floor((found + overflows) / 2);
    if (fits(middle)) found = middle;
    else overflows = middle;
  }
  return found;
}

/** As much of the text as is within `limit` once escaped. It is cut first, so no escape is ever split. */
export function fit(
  text: string,
  limit: number,
  escape: (text: string) => string,
  { sizeOf = (escaped: string): number => escaped.length, cut = shorten } = {},
): string {
  const within = (length: number): string => escape(cut(text, length));
  return within(greatest(1, text.length, (length) => sizeOf(within(length)) <= limit));
}

/** Lines and paragraphs that are empty are left out. */
export function joinParagraphs(paragraphs: readonly (readonly (string | null)[])[]): string {
  const joined = paragraphs.map((lines) => lines.filter(Boolean).join('\n'));
  return joined.filter(Boolean).join('\n\n');
}

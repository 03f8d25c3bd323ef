import type { Foot } from '../foot.js';
import type { Summary } from '../summary.js';
import { joinParagraphs } from './text.js';

/** How a format that is text with marks in it writes a message's parts. */
export interface Markup {
  /** Given our own words. */
  bold(text: string): string;
  /** Given users' text, within a line. */
  literal(text: string): string;
  /** Given users' text, on a line of its own. */
  block(text: string): string;
  /** Given a line that is already safe. Left out, it stands as it is. */
  aside?(text: string): string;
  /** Given a URL of plain ASCII, and our own words. */
  link(address: string, label: string): string;
}

export const plainText: Markup = {
  bold: (text) => text,
  literal: (text) => text,
  block: (text) => text,
  link: (_address, label) => label,
};

export const withAddresses: Markup = { ...plainText, link: (address, label) => `${label}: ${address}` };

export function writeTitle({ icon, outcome, name }: Summary, markup = plainText): string {
  return `${icon} ${name === null ? markup.bold(outcome) : `${markup.bold(`${outcome}:`)} ${markup.literal(name)}`}`;
}

export function writeLink(
  { address, isClickable, label }: NonNullable<Summary['link']>,
  markup: Markup,
): string {
  return isClickable
    ? markup.link(address, label)
    : `${markup.bold('Run history:')} ${markup.literal(address)}`;
}

/** All that stands between a message's title and its foot. */
export function writeDetails(summary: Summary, markup: Markup): string {
  const { note, error, fallback, facts, link, eventId } = summary;
  return joinParagraphs([
    [note, error && markup.block(error)],
    [fallback && markup.literal(fallback)],
    facts.map(({ label, value }) => `${markup.bold(`${label}:`)} ${value}`),
    [link && writeLink(link, markup), `Event ID: ${markup.literal(eventId)}`],
  ]);
}

export function writeSender({ brand, channelName }: Foot, markup = plainText): string {
  return `Sent by ${markup.literal(brand)}${channelName === null ? '' : ` to ${markup.literal(channelName)}`}`;
}

export function writeFoot(foot: Foot, markup: Markup): string {
  const links = foot.links.map(({ address, label }) => markup.link(address, label));
  return [writeSender(foot, markup), ...links].join(' · ');
}

/** A whole message as one text. */
export function writeMessage(summary: Summary, markup: Markup): string {
  return [writeTitle(summary, markup), writeDetails(summary, markup), writeFoot(summary.foot, markup)].join(
    '\n',
  );
}

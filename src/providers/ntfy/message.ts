import { shorten, shortenMiddle } from '../../base/text.js';
import { fit, joinParagraphs } from '../chat/text.js';
import { plainText, writeBody, writeHeadline, type Markup } from '../digest/markup.js';
import type { DigestSummary } from '../digest/summary.js';
import type { Summary } from '../summary.js';

/** Plain text, as long as `markdown` is left out. */
export interface Notification {
  title: string;
  message: string;
  priority: number;
  click?: string;
}

const HIGH = 4;
const ORDINARY = 3;

// A message of 4,096 bytes becomes a file, and Android's push is cut at 4,000 with all its fields.
const ERROR_BYTES = 2000;
const LINK_BYTES = 1400;
const MOST_DIGEST_BYTES = 3800;

const withAddresses: Markup = { ...plainText, link: (address, label) => `${label}: ${address}` };

function within(text: string, bytes: number, cut = shorten): string {
  return fit(text, bytes, String, { sizeOf: (part) => Buffer.byteLength(part), cut });
}

/** ntfy reads a title as a mail header even in JSON, and would decode `=?UTF-8?B?…?=`. */
function asTitle(text: string): string {
  return text.replaceAll('=?', '=\u200b?');
}

export function ntfyMessage(summary: Summary): Notification {
  const { tone, icon, outcome, name, note, error, facts, link, eventId } = summary;
  const history =
    link &&
    (link.isClickable ? 'Tap for the run history.' : `Run history: ${within(link.address, LINK_BYTES)}`);
  const paragraphs = [
    [note, error && within(error, ERROR_BYTES, shortenMiddle)],
    facts.map(({ label, value }) => `${label}: ${value}`),
    [history, `Event ID: ${eventId}`],
  ];
  return {
    title: asTitle(`${icon} ${outcome}: ${name}`),
    message: joinParagraphs(paragraphs),
    priority: tone === 'bad' ? HIGH : ORDINARY,
    ...(link?.isClickable === true && { click: link.address }),
  };
}

export function ntfyDigest(summary: DigestSummary): Notification {
  return {
    title: asTitle(writeHeadline(summary, plainText)),
    message: writeBody(summary, withAddresses),
    priority: summary.sections.some(({ tone }) => tone === 'bad') ? HIGH : ORDINARY,
  };
}

export function fitsNtfy(summary: DigestSummary): boolean {
  return Buffer.byteLength(JSON.stringify(ntfyDigest(summary))) <= MOST_DIGEST_BYTES;
}

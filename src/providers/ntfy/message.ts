import { shorten, shortenMiddle } from '../../base/text.js';
import { plainText, withAddresses, writeDetails, writeFoot, writeTitle } from '../chat/markup.js';
import { fit } from '../chat/text.js';
import { writeBody, writeHeadline } from '../digest/markup.js';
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
const USERS_BYTES = 3400;
const ERROR_SHARE = 0.6;
const MOST_DIGEST_BYTES = 3800;

function within(text: string, bytes: number, cut = shorten): string {
  return fit(text, bytes, String, { sizeOf: (part) => Buffer.byteLength(part), cut });
}

/** ntfy reads a title as a mail header even in JSON, and would decode `=?UTF-8?B?…?=`. */
function asTitle(text: string): string {
  return text.replaceAll('=?', '=\u200b?');
}

export function ntfyMessage(summary: Summary): Notification {
  const { tone, fallback, link } = summary;
  const foot = writeFoot(summary.foot, withAddresses);
  const room = USERS_BYTES - Buffer.byteLength(foot + (fallback ?? ''));
  const details = writeDetails(summary, {
    ...plainText,
    literal: (text) => (text === link?.address ? within(text, room * (1 - ERROR_SHARE)) : text),
    block: (text) => within(text, room * ERROR_SHARE, shortenMiddle),
    link: (_address, label) => `Tap to ${label.toLowerCase()}.`,
  });
  return {
    title: asTitle(writeTitle(summary)),
    message: `${details}\n${foot}`,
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

import { isIPv4 } from 'node:net';
import { withoutInvisible } from '../../base/characters.js';
import { shorten } from '../../base/text.js';
import { readableLine } from './text.js';

export interface Link {
  /** A URL of plain ASCII if `isClickable`, otherwise any text. */
  address: string;
  isClickable: boolean;
}

const LONGEST_LINK = 2048;
const DOTTED_NAME = /^([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)+([a-z]{2,63}|xn--[a-z\d-]{1,59})$/;
// What the URL parser leaves as it is, but would end a link in Slack's or Discord's markup.
const MARKUP = /[|()`\\]/g;

export function clickable(text: string): string | undefined {
  const url = /^https?:\/\//i.test(text) ? URL.parse(text) : null;
  if (url === null || url.username !== '' || url.password !== '' || url.port === '0') return undefined;
  if (!DOTTED_NAME.test(url.hostname) && !isIPv4(url.hostname)) return undefined;
  const href = url.href.replace(MARKUP, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  return href.length <= LONGEST_LINK ? href : undefined;
}

/** A link that a provider dislikes is dropped, or sinks the message, so a doubtful one is shown as text. */
export function toLink(historyUrl: string): Link | null {
  const text = readableLine(historyUrl);
  if (text === null) return null;
  const href = clickable(withoutInvisible(text).trim());
  return { address: href ?? shorten(text, LONGEST_LINK), isClickable: href !== undefined };
}

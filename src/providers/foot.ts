import { shorten } from '../base/text.js';
import { clickable } from './chat/link.js';
import { readableLine } from './chat/text.js';
import type { Origin } from './provider.js';
import type { Reader } from './reader.js';

/** Whose a message is, and how to stop it. `brand` and `channelName` are not yet escaped. */
export interface Foot {
  brand: string;
  brandUrl: string | undefined;
  channelName: string | null;
  links: { label: string; address: string }[];
}

const LONGEST_CHANNEL_NAME = 80;

/** A confirmation may reach a stranger, who must get neither a customer's words nor the way to their settings. */
export function footOf({ brand, channelName = '', confirmUrl }: Origin, reader: Reader): Foot {
  const isOwn = confirmUrl === undefined;
  const name = isOwn ? readableLine(channelName) : null;
  const links = { 'Manage these alerts': isOwn && reader.manage_url, Unsubscribe: reader.unsubscribe_url };
  return {
    brand: readableLine(brand.name) ?? new URL(brand.url).host,
    brandUrl: clickable(brand.url),
    channelName: name && shorten(name, LONGEST_CHANNEL_NAME),
    links: Object.entries(links).flatMap(([label, address]) => (address ? [{ label, address }] : [])),
  };
}

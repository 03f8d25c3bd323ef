import { unescape } from 'node:querystring';
import { basicCredentials } from '../egress/exchange.js';
import type { Description } from './provider.js';

const MASK = '[hidden]';
// A shorter piece of a path or query is a word such as "hook", and is hidden only as part of the whole.
const SHORTEST_PIECE = 6;

const HTML_ENTITIES: Readonly<Record<string, string>> = {
  '&': 'amp',
  '<': 'lt',
  '>': 'gt',
  '"': 'quot',
  "'": 'apos',
};

/** Every spelling of one character that an echo is likely to use: plain, JSON, URL and HTML. */
function spellingsOf(character: string): string {
  const hex = (code: number, width: number): string => code.toString(16).padStart(width, '0');
  const point = character.codePointAt(0) ?? 0;
  const literal = `\\u{${hex(point, 1)}}`;
  if (/[a-z\d]/i.test(character)) return literal;
  const entity = HTML_ENTITIES[character];
  const spellings = [
    ...(entity === undefined ? [] : [`&${entity};`]),
    `&#0*${point};`,
    `&#x0*${hex(point, 1)};`,
    [...Buffer.from(character)].map((byte) => `%${hex(byte, 2)}`).join(''),
    character.replace(/[^]/g, (unit) => `\\\\u${hex(unit.charCodeAt(0), 4)}`),
    character === '\\' ? '\\\\\\\\|\\\\' : `\\\\?${literal}`,
    ...(character === ' ' ? ['\\+'] : []),
  ];
  return `(?:${spellings.join('|')})`;
}

function credentialsOf({ url: text, secrets }: Description): string[] {
  const url = new URL(text);
  const pieces = [
    ...url.pathname.split('/'),
    ...url.search.split(/[?&]/).map((pair) => pair.replace(/^[^=]*=/, '')),
  ];
  const parts = [
    url.pathname.length > 1 ? url.pathname : '',
    url.search.slice(1),
    url.username,
    url.password,
    ...pieces.filter((piece) => piece.length >= SHORTEST_PIECE),
  ];
  const all = [...secrets, basicCredentials(url) ?? '', ...parts, ...parts.map((part) => unescape(part))];
  return [...new Set(all)].filter(Boolean).sort((left, right) => right.length - left.length);
}

/** Hides a channel's credentials in text that a receiver wrote. `isCut` says that the text may end inside one. */
export type Mask = (text: string, isCut?: boolean) => string;

export function createMask(description: Description): Mask {
  let known: { credentials: string[]; pattern: RegExp } | undefined;

  function learn(): NonNullable<typeof known> {
    const credentials = credentialsOf(description);
    const sources = credentials.map((credential) => Array.from(credential, spellingsOf).join(''));
    return { credentials, pattern: new RegExp(sources.join('|') || '(?!)', 'giu') };
  }

  return (text, isCut = false) => {
    if (text === '') return text;
    known ??= learn();
    const masked = text.replace(known.pattern, MASK);
    if (!isCut) return masked;
    const unfinished = known.credentials.map((credential) => {
      let length = Math.min(credential.length, masked.length);
      while (length > 0 && !masked.endsWith(credential.slice(0, length))) length--;
      return length;
    });
    return masked.slice(0, masked.length - Math.max(0, ...unfinished));
  };
}

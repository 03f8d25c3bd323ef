import { unescape } from 'node:querystring';
import { basicCredentials } from '../egress/http.js';
import type { Description } from './provider.js';

const MASK = '[hidden]';
// A shorter piece of a path or query is a word such as "hook", and is hidden only as part of the whole.
export const SHORTEST_PIECE = 6;

const JSON_ESCAPES: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const HTML_ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

interface Encoding {
  escapes: RegExp;
  decode: (escape: string) => string;
}

/** The ways in which a receiver is likely to spell what it echoes: as it is, in JSON, in a URL and in HTML. */
const ENCODINGS: readonly Encoding[] = [
  { escapes: /(?!)/g, decode: (escape) => escape },
  {
    escapes: /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g,
    decode: (escape) =>
      escape.length > 2
        ? String.fromCharCode(parseInt(escape.slice(2), 16))
        : (JSON_ESCAPES[escape.slice(1)] ?? escape.slice(1)),
  },
  {
    escapes: /%[\da-f]{2}(?:%[89ab][\da-f]){0,3}|\+/gi,
    decode: (escape) => (escape === '+' ? ' ' : unescape(escape)),
  },
  {
    escapes: /&(?:amp|lt|gt|quot|apos|#\d{1,6}|#x[\da-fA-F]{1,5});/g,
    decode: (escape) =>
      HTML_ENTITIES[escape.slice(1, -1)] ?? String.fromCodePoint(Number(`0${escape.slice(2, -1)}`)),
  },
];

type Hidden = Pick<Description, 'url' | 'secrets'>;

function credentialsOf({ url: text, secrets }: Hidden): string[] {
  if (text === undefined) return [...secrets];
  const url = new URL(text);
  const values = url.search.split(/[?&]/).map((pair) => pair.replace(/^[^=]*=/, ''));
  const parts = [
    url.pathname.length > 1 ? url.pathname : '',
    url.search.slice(1),
    url.username,
    url.password,
    ...[...url.pathname.split('/'), ...values].filter((piece) => piece.length >= SHORTEST_PIECE),
  ];
  const all = [...secrets, basicCredentials(url) ?? '', ...parts, ...parts.map((part) => unescape(part))];
  return [...new Set(all)].filter(Boolean);
}

/** A link that a message carries, and each piece that may be a token. The words that lead to that are common in answers. */
export function secretsOfLink(link: string): string[] {
  const rest = link.slice(new URL(link).origin.length);
  const piecesOf = (text: string): string[] => text.replace(/[?&][^=&]*=/g, ' ').split(/[^\w%-]+/);
  const end = /[?#].*|[^/]*\/?$/.exec(rest)?.[0] ?? '';
  const tokens = [
    rest,
    ...piecesOf(end),
    ...piecesOf(rest).filter((piece) => !/^[a-z_-]{0,15}$/.test(piece)),
  ];
  return [link, ...tokens.filter(({ length }) => length >= SHORTEST_PIECE)].flatMap((secret) => [
    secret,
    unescape(secret),
  ]);
}

/** The text with its escapes undone, and where in the text each of its units came from. */
function decodeAll(text: string, { escapes, decode }: Encoding): { plain: string; origins: number[] } {
  const origins: number[] = [];
  let copied = 0;
  const plain = text.replace(escapes, (escape: string, position: number) => {
    while (copied < position) origins.push(copied++);
    const decoded = decode(escape);
    origins.push(...Array<number>(decoded.length).fill(position));
    copied += escape.length;
    return decoded;
  });
  while (copied <= text.length) origins.push(copied++);
  return { plain, origins };
}

/** Where each copy of a credential starts and ends. In a text that was cut, its last copy may be unfinished. */
function* spansOf(credential: string, text: string, shortestCut: number): Generator<[number, number]> {
  for (let at = text.indexOf(credential); at !== -1; at = text.indexOf(credential, at + credential.length)) {
    yield [at, at + credential.length];
  }
  let length = Math.min(credential.length, text.length);
  while (length >= shortestCut && !text.endsWith(credential.slice(0, length))) length--;
  if (length >= shortestCut) yield [text.length - length, text.length];
}

/** Hides a channel's credentials in text that a receiver wrote. `isCut` says that the text may end inside one. */
export type Mask = (text: string, isCut?: boolean) => string;

export function createMask(description: Hidden, shortestCut = 1): Mask {
  let credentials: string[] | undefined;

  return (given, isCut = false) => {
    if (given === '') return given;
    credentials ??= credentialsOf(description);
    // Half an escape would keep the start of a credential before it from being recognised.
    const text = isCut
      ? given.replace(/(?:\\u?[\da-f]{0,3}|(?:%[\da-f]{0,2}){1,4}|&#?\w{0,6})$/i, '')
      : given;
    const spans: [number, number][] = [];
    for (const [index, encoding] of ENCODINGS.entries()) {
      if (index > 0 && text.search(encoding.escapes) === -1) continue;
      const { plain, origins } = decodeAll(text, encoding);
      for (const credential of credentials) {
        for (const [start, end] of spansOf(credential, plain, isCut ? shortestCut : Infinity)) {
          spans.push([origins[start] ?? 0, origins[end] ?? text.length]);
        }
      }
    }

    let [masked, copied] = ['', 0];
    for (const [start, end] of spans.sort(([left], [right]) => left - right)) {
      if (start >= copied) masked += text.slice(copied, start) + MASK;
      copied = Math.max(copied, end);
    }
    return masked + text.slice(copied);
  };
}

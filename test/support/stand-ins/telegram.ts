import { randomBytes, randomInt } from 'node:crypto';
import { z } from 'zod';
import type { Certificate } from '../certificates.js';
import {
  jsonOf,
  startStandIn,
  type Answer,
  type Kit,
  type Request,
  type Shown,
  type Verdict,
} from './stand-in.js';

const message = z.object({
  chat_id: z.union([z.int(), z.string()]).transform(String),
  message_thread_id: z.int().optional(),
  text: z.string(),
  parse_mode: z.literal('HTML').optional(),
});

const TAGS = 'a b blockquote code del em i ins pre s span strike strong tg-emoji tg-spoiler u'.split(' ');
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"' };
// Both are undocumented. Further entities are dropped without a word, and too large a total is refused.
const MOST_ENTITIES = 100;
const MOST_ENTITY_BYTES = 9500;
const BYTES_PER_ENTITY = 16;
const MENTION = /(?<![\p{L}\p{N}_])@\w{3,32}|(?<![\p{L}\p{N}_/<>])\/\w{1,64}(?![\w/])/gu;

function failure(status: number, description: string, parameters?: object): Answer {
  return { status, body: { ok: false, error_code: status, description, parameters } };
}

const refuse = (problem: string) => ({ problem, answer: failure(400, `Bad Request: ${problem}`) });

function decode(text: string): string {
  return text.replace(
    /&(?:(amp|lt|gt|quot)|#(\d{1,6}|x[\da-f]{1,5}));/g,
    (_whole, name, code) => ENTITIES[name] ?? String.fromCodePoint(Number(`0${code}`)),
  );
}

function readHtml(html: string): { shown: Omit<Shown, 'preview'>; entityBytes: number } | string {
  const shown: Omit<Shown, 'preview'> = { text: '', links: [], pings: [] };
  const open: { name: string; isKept: boolean }[] = [];
  let [entities, entityBytes] = [0, 0];
  for (const [token, slash, name, attributes] of html.matchAll(
    /<(\/?)([\w-]+)((?: [\w-]+="[^"]*")*)>|<|[^<]+/g,
  )) {
    if (token === '<') return 'Unclosed start tag';
    if (name === undefined) {
      const text = decode(token);
      shown.text += text;
      const isCode = open.some((tag) => tag.isKept && ['code', 'pre'].includes(tag.name));
      if (!isCode) shown.pings.push(...(text.match(MENTION) ?? []));
    } else if (!TAGS.includes(name)) {
      return `Unsupported tag "${name}"`;
    } else if (slash) {
      if (open.pop()?.name !== name) return `Unmatched end tag "${name}"`;
    } else {
      const isKept = ++entities <= MOST_ENTITIES;
      open.push({ name, isKept });
      if (!isKept) continue;
      const href = decode(/ href="([^"]*)"/.exec(attributes ?? '')?.[1] ?? '');
      entityBytes += BYTES_PER_ENTITY + Buffer.byteLength(href);
      if (href.startsWith('tg://user')) shown.pings.push(href);
      // Any other link is dropped without a word.
      else if (URL.parse(href)?.hostname.includes('.')) shown.links.push(href);
    }
  }
  if (open.length > 0) return `Can't find end tag corresponding to start tag "${open.pop()?.name}"`;
  return { shown, entityBytes };
}

export function checkTelegram(request: Request): Verdict {
  if (!/^\/bot\d+:[\w-]+\/sendMessage$/.test(request.path)) {
    return { problem: 'unknown path', answer: failure(404, 'Not Found') };
  }
  const json = jsonOf(request);
  if (json === undefined) return refuse('strings must be encoded in UTF-8');
  const { data, error } = message.safeParse(json);
  if (!data) return refuse(z.prettifyError(error));
  // Telegram takes "-100123_45" and posts outside the topic, which a test should hear of.
  if (!/^(-?\d+|@\w+)$/.test(data.chat_id)) return refuse('chat not found');
  if (data.message_thread_id === 1) return refuse('message thread not found');
  if (Buffer.byteLength(data.text) > 32_768) return refuse('text is too long');

  const parsed = readHtml(
    data.parse_mode ? data.text : data.text.replace(/[&<]/g, (mark) => `&#${mark.charCodeAt(0)};`),
  );
  if (typeof parsed === 'string') return refuse(`can't parse entities: ${parsed}`);
  const { shown, entityBytes } = parsed;
  if (entityBytes > MOST_ENTITY_BYTES) return refuse('ENTITIES_TOO_LONG');
  if (shown.text.trim() === '') return refuse('message text is empty');
  if (shown.text.length > 4096) return refuse('message is too long');
  return { ...shown, preview: shown.text.split('\n')[0] ?? '' };
}

const answers = {
  retry(delay: number): Answer {
    const seconds = Math.ceil(delay);
    const answer = failure(429, `Too Many Requests: retry after ${seconds}`, { retry_after: seconds });
    return { ...answer, headers: { 'retry-after': String(seconds) } };
  },
  migrated: (chatId: number | string) =>
    failure(400, 'Bad Request: group chat was upgraded to a supergroup chat', {
      migrate_to_chat_id: Number(chatId),
    }),
  outage: failure(502, 'Bad Gateway'),
  badMessage: failure(400, 'Bad Request: message is too long'),
  gone: failure(403, 'Forbidden: bot was blocked by the user'),
};

/** A target is a chat's id. New channels are private chats, which have the quickest pace, each with its own bot. */
export function startTelegram(certificate: Certificate) {
  return startStandIn(certificate, {
    host: kit.host,
    answers,
    createChannel() {
      const credential = `AA${randomBytes(24).toString('base64url')}`;
      const target = String(randomInt(1e9, 1e10));
      const definition = { type: 'telegram', bot_token: `7000000001:${credential}`, chat_id: target };
      return { definition, target, credential };
    },
    targetOf: (request) => message.pick({ chat_id: true }).safeParse(jsonOf(request)).data?.chat_id ?? '',
    check: checkTelegram,
    overall: { perSecond: 30, answer: answers.retry, senderOf: ({ path }) => path.split('/')[1] ?? '' },
    accept: () => ({ status: 200, body: { ok: true, result: { message_id: 1 } } }),
  });
}

export const kit: Kit = {
  host: 'api.telegram.org',
  start: startTelegram,
  check: checkTelegram,
  example: { bot_token: '7000000001:s3cret-Token_', chat_id: '-100123' },
  recognisable: [`7000000001:AAE${'s3cret'.repeat(5)}ab`],
};

import { randomBytes, randomInt } from 'node:crypto';
import { z } from 'zod';
import type { Certificate } from '../certificates.js';
import { createBan } from './ban.js';
import { jsonOf, startStandIn, type Answer, type Kit, type Request, type Verdict } from './stand-in.js';

// Discord trims text before it measures it.
const text = (most: number) =>
  z
    .string()
    .trim()
    .refine((value) => value !== '' && value.length <= most, `must be 1 to ${most} long`);
const embed = z.strictObject({
  title: text(256).optional(),
  description: text(4096).optional(),
  url: z
    .url({ protocol: /^https?$/, hostname: /\../ })
    .max(2048)
    .optional(),
  color: z.int().min(0).max(0xffffff).optional(),
  timestamp: z.iso.datetime({ offset: true }).optional(),
  author: z.object({ name: text(256) }).optional(),
  fields: z
    .array(z.strictObject({ name: text(256), value: text(1024), inline: z.boolean().optional() }))
    .max(25)
    .default([]),
  footer: z.object({ text: text(2048) }).optional(),
});
const message = z.object({
  content: z
    .string()
    .refine((value) => value.length <= 2000, 'must be at most 2000 long')
    .default(''),
  embeds: z.array(embed).max(10).default([]),
  allowed_mentions: z
    .object({ parse: z.array(z.enum(['users', 'roles', 'everyone'])).default([]) })
    .default({ parse: ['users'] }),
});

const MENTIONS = { users: /<@!?\d+>/g, roles: /<@&\d+>/g, everyone: /@(everyone|here)/g };
// An escape, a code block, inline code, a masked link, or emphasis: whichever starts first.
const MARKDOWN =
  /\\([^\w\s]|_)|```\n?([^]+?)\n?```|`([^`]+)`|\[([^\]]+)\]\((https?:\/\/[^\s()\\]+)\)|(\*\*|__|~~|\|\||\*|_)((?:\\.|[^\\])+?)\6/g;

function readMarkdown(source: string, links: string[]): string {
  return source.replace(MARKDOWN, (_whole, escaped, block, code, label, href, _mark, inner) => {
    if (href) links.push(href);
    // A link's label shows its backslashes.
    return escaped ?? block ?? code ?? label ?? readMarkdown(inner, links);
  });
}

const failure = (status: number, code: number, message: string): Answer => ({
  status,
  body: { message, code },
});

const answers = {
  retry: (seconds: number, { global = false } = {}): Answer => ({
    status: 429,
    headers: {
      'retry-after': String(Math.ceil(seconds)),
      'x-ratelimit-scope': global ? 'global' : 'user',
      ...(global && { 'x-ratelimit-global': 'true' }),
    },
    body: { message: 'You are being rate limited.', retry_after: seconds, global },
  }),
  /** Takes the message, as the last of its bucket. */
  exhausted: (seconds: number): Answer => ({
    status: 200,
    headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset-after': String(seconds) },
    body: { id: '1' },
  }),
  cloudflare: (seconds: number): Answer => ({
    status: 429,
    headers: { 'retry-after': String(seconds) },
    body: '<!doctype html><title>Access denied</title><h1>Error 1015</h1>',
  }),
  outage: { status: 502, body: '<html><h1>502 Bad Gateway</h1></html>' },
  badMessage: failure(400, 50035, 'Invalid Form Body'),
  gone: failure(404, 10015, 'Unknown Webhook'),
};

export function checkDiscord(request: Request): Verdict {
  if (!/^DiscordBot \(\S+, \S+\)/.test(request.headers['user-agent'] ?? '')) {
    return { problem: 'no DiscordBot user agent', answer: failure(403, 40333, 'internal network error') };
  }
  if (!/^\/api(\/v\d+)?\/webhooks\/\d+\/[\w-]+(\?|$)/.test(request.path)) {
    return { problem: 'unknown path', answer: failure(404, 0, '404: Not Found') };
  }
  const json = jsonOf(request);
  if (json === undefined) {
    return { problem: 'not JSON', answer: failure(400, 50109, 'The request body contains invalid JSON.') };
  }
  const { data, error } = message.safeParse(json);
  if (!data) return { problem: z.prettifyError(error), answer: answers.badMessage };

  const parts = data.embeds.flatMap(({ author, title, description, fields, footer }) => [
    { source: author?.name ?? '', isMarkdown: false },
    ...[title, description, ...fields.flatMap(({ name, value }) => [name, value])].map((source = '') => ({
      source,
      isMarkdown: true,
    })),
    { source: footer?.text ?? '', isMarkdown: false },
  ]);
  const size = parts.reduce((sum, { source }) => sum + source.length, 0);
  if (size > 6000) return { problem: `embeds of ${size}, over 6000`, answer: answers.badMessage };
  // Undocumented: 4,096 characters of three bytes each are reported to bring this.
  if (Buffer.byteLength(parts.map(({ source }) => source).join('')) > 12_000) {
    return { problem: 'embeds of too many bytes', answer: failure(500, 0, '500: Internal Server Error') };
  }
  if (size === 0 && data.content.trim() === '') {
    return { problem: 'empty', answer: failure(400, 50006, 'Cannot send an empty message') };
  }

  const links = data.embeds.flatMap(({ url }) => url ?? []);
  const lines = [{ source: data.content, isMarkdown: true }, ...parts]
    .map(({ source, isMarkdown }) => (isMarkdown ? readMarkdown(source, links) : source))
    .filter(Boolean);
  // Only `content` pings, and a backslash does not stop it.
  const pings = data.allowed_mentions.parse.flatMap((kind) => data.content.match(MENTIONS[kind]) ?? []);
  return { preview: lines[0] ?? '', text: lines.join('\n'), links, pings };
}

/** A target is a webhook's path, without the query. `banAt` lets a test reach the ban sooner. */
export async function startDiscord(certificate: Certificate, { banAt }: { banAt?: number } = {}) {
  const ban = createBan(answers.cloudflare(3600), banAt);
  const standIn = await startStandIn(certificate, {
    host: kit.host,
    answers,
    createChannel() {
      const credential = randomBytes(51).toString('base64url');
      const tail = `/webhooks/1234${randomInt(1e13, 1e14)}/${credential}`;
      const definition = { type: 'discord', url: `https://discord.com/api${tail}` };
      return { definition, target: `/api/v10${tail}`, credential };
    },
    targetOf: ({ path }) => path.replace(/\?.*/, ''),
    check: checkDiscord,
    overall: { perSecond: 50, answer: (seconds) => answers.retry(seconds, { global: true }) },
    guard: ban,
    accept({ path }) {
      const headers = {
        'x-ratelimit-limit': '5',
        'x-ratelimit-remaining': '4',
        'x-ratelimit-reset-after': '2',
      };
      return /[?&]wait=true/.test(path)
        ? { status: 200, headers, body: { id: '1' } }
        : { status: 204, headers };
    },
  });
  return { ...standIn, invalidRequests: ban.invalidRequests, hasBanned: ban.hasBanned };
}

export const kit: Kit = {
  host: 'discord.com',
  start: startDiscord,
  check: checkDiscord,
  example: { url: 'https://discord.com/api/v10/webhooks/123456789012345678/s3cret-Token_' },
};

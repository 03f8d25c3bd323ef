import { randomBytes } from 'node:crypto';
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

const plainText = (most: number) =>
  z.strictObject({
    type: z.literal('plain_text'),
    text: z.string().refine((text) => text !== '' && text.length <= most, `must be 1 to ${most} long`),
    emoji: z.boolean().optional(),
  });
const anyText = (most: number) =>
  z.discriminatedUnion('type', [
    plainText(most),
    z.strictObject({
      type: z.literal('mrkdwn'),
      text: plainText(most).shape.text,
      verbatim: z.boolean().optional(),
    }),
  ]);
const button = z.strictObject({
  type: z.literal('button'),
  text: plainText(75),
  url: z.url({ protocol: /^https?$/ }).max(3000),
});
const literal = z.strictObject({
  type: z.literal('text'),
  text: z.string().min(1),
  style: z.partialRecord(z.enum(['bold', 'italic', 'strike', 'code']), z.boolean()).optional(),
});
const link = z.strictObject({
  type: z.literal('link'),
  url: button.shape.url,
  text: z.string().min(1).optional(),
});
const broadcast = z.strictObject({
  type: z.literal('broadcast'),
  range: z.enum(['here', 'channel', 'everyone']),
});
const paragraph = z.strictObject({
  type: z.literal('rich_text_section'),
  elements: z.array(z.discriminatedUnion('type', [literal, link, broadcast])).min(1),
});
const richPart = z.discriminatedUnion('type', [
  paragraph,
  z.strictObject({
    type: z.literal('rich_text_list'),
    style: z.enum(['bullet', 'ordered']),
    elements: z.array(paragraph).min(1),
  }),
  z.strictObject({
    type: z.literal('rich_text_preformatted'),
    elements: z.array(z.discriminatedUnion('type', [literal, link])).min(1),
  }),
]);
const block = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('header'), text: plainText(150) }),
  z
    .strictObject({
      type: z.literal('section'),
      text: anyText(3000).optional(),
      fields: z.array(anyText(2000)).min(1).max(10).optional(),
    })
    .refine(({ text, fields }) => text ?? fields, 'needs text or fields'),
  z.strictObject({ type: z.literal('context'), elements: z.array(anyText(3000)).min(1).max(10) }),
  z.strictObject({ type: z.literal('actions'), elements: z.array(button).min(1).max(25) }),
  z.strictObject({ type: z.literal('rich_text'), elements: z.array(richPart).min(1) }),
]);
const message = z.object({
  text: z.string().max(40_000).default(''),
  blocks: z.array(block).max(50).default([]),
  link_names: z.coerce.boolean().default(false),
});

// Undocumented, and reported at about 13,200 characters. Bytes of JSON are a strict reading of that.
const MOST_BLOCK_BYTES = 13_000;
const BARE_MENTION = /(?<![\w<])@[\w.-]+/g;
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>' };

const decode = (text: string) => text.replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
const refuse = (status: number, body: string, problem = body) => ({ problem, answer: { status, body } });

/** Reads text in which `<…>` is a link or a mention. */
function readMarkup(text: string, findsBareMentions: boolean, { links, pings }: Shown): string {
  if (findsBareMentions) pings.push(...(text.match(BARE_MENTION) ?? []));
  const shown = text.replace(/<([^<>|]*)(?:\|([^<>]*))?>/g, (_whole, target: string, label?: string) => {
    if (/^(@|!(?!date\^))/.test(target)) pings.push(target);
    else if (/^https?:\/\/\S+$/.test(target)) links.push(decode(target));
    return label ?? target;
  });
  return decode(shown);
}

/** Rich text has no markup: only its own elements link or ping. */
function readRichText(part: z.infer<typeof richPart>, shown: Shown): string {
  if (part.type === 'rich_text_list')
    return part.elements.map((item) => `• ${readRichText(item, shown)}`).join('\n');
  const pieces = part.elements.map((element) => {
    if (element.type === 'text') return element.text;
    if (element.type === 'link') {
      shown.links.push(element.url);
      return element.text ?? element.url;
    }
    shown.pings.push(`!${element.range}`);
    return `@${element.range}`;
  });
  return pieces.join('');
}

function readBlock(given: z.infer<typeof block>, shown: Shown): string[] {
  const read = (object: z.infer<ReturnType<typeof anyText>>) =>
    object.type === 'mrkdwn' ? readMarkup(object.text, !object.verbatim, shown) : decode(object.text);
  if (given.type === 'header') return [read(given.text)];
  if (given.type === 'section')
    return [...(given.text ? [given.text] : []), ...(given.fields ?? [])].map(read);
  if (given.type === 'context') return given.elements.map(read);
  if (given.type === 'rich_text') return given.elements.map((part) => readRichText(part, shown));
  shown.links.push(...given.elements.map(({ url }) => url));
  return given.elements.map(({ text }) => read(text));
}

export function checkSlack(request: Request): Verdict {
  if (!/^\/services\/\w+\/\w+\/\w+$/.test(request.path)) {
    return {
      problem: 'unknown path',
      answer: { status: 302, headers: { location: 'https://api.slack.com/' } },
    };
  }
  const json = jsonOf(request);
  if (json === undefined) return refuse(400, 'invalid_payload');
  const { data, error } = message.safeParse(json);
  if (!data) return refuse(400, 'invalid_blocks', z.prettifyError(error));
  if (data.text === '' && data.blocks.length === 0) return refuse(400, 'no_text');
  if (Buffer.byteLength(JSON.stringify(data.blocks)) > MOST_BLOCK_BYTES)
    return refuse(400, 'msg_blocks_too_long');

  const shown: Shown = { preview: '', text: '', links: [], pings: [] };
  shown.preview = readMarkup(data.text, data.link_names, shown);
  const lines = data.blocks.flatMap((given) => readBlock(given, shown));
  return { ...shown, text: lines.join('\n') || shown.preview };
}

const answers = {
  retry: (seconds: number): Answer => ({
    status: 429,
    headers: { 'retry-after': String(Math.ceil(seconds)) },
    body: 'rate_limited',
  }),
  outage: { status: 500, body: 'rollup_error' },
  badMessage: { status: 400, body: 'invalid_blocks' },
  gone: { status: 410, body: 'channel_is_archived' },
};

/** A target is a webhook's path. With `enforcesRate`, each takes one message a second and no burst. */
export function startSlack(certificate: Certificate, { enforcesRate = false } = {}) {
  return startStandIn(certificate, {
    host: kit.host,
    answers,
    createChannel() {
      const credential = randomBytes(12).toString('hex');
      const target = `/services/T0000001/B0000001/${credential}`;
      return { definition: { type: 'slack', url: `https://hooks.slack.com${target}` }, target, credential };
    },
    targetOf: ({ path }) => path,
    check: checkSlack,
    accept: () => ({ status: 200, body: 'ok' }),
    limit: (elapsedMs) =>
      enforcesRate && elapsedMs < 1000
        ? { problem: `${elapsedMs} ms after the last message`, answer: answers.retry(1) }
        : undefined,
  });
}

export const kit: Kit = {
  host: 'hooks.slack.com',
  start: startSlack,
  check: checkSlack,
  example: { url: 'https://hooks.slack.com/services/T000/B000/s3cretToken' },
};

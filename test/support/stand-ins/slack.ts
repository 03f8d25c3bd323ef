import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Certificate } from '../certificates.js';
import { jsonOf, startStandIn, type Answer, type Request, type Shown, type Verdict } from './stand-in.js';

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
]);
const message = z.object({
  text: z.string().max(40_000).default(''),
  blocks: z.array(block).max(50).default([]),
  link_names: z.coerce.boolean().default(false),
});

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

  const shown: Shown = { preview: '', text: '', links: [], pings: [] };
  shown.preview = readMarkup(data.text, data.link_names, shown);
  const objects = data.blocks.flatMap((block) => {
    if (block.type === 'header') return [block.text];
    if (block.type === 'section') return [...(block.text ? [block.text] : []), ...(block.fields ?? [])];
    if (block.type === 'context') return block.elements;
    shown.links.push(...block.elements.map(({ url }) => url));
    return block.elements.map(({ text }) => text);
  });
  const lines = objects.map((object) =>
    object.type === 'mrkdwn' ? readMarkup(object.text, !object.verbatim, shown) : decode(object.text),
  );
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
    host: 'hooks.slack.com',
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

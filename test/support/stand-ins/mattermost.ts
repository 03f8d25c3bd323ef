import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Certificate } from '../certificates.js';
import { jsonOf, startStandIn, type Answer, type Kit, type Request, type Verdict } from './stand-in.js';

const message = z.strictObject({
  text: z
    .string()
    .min(1)
    .refine((text) => [...text].length <= 16_383, 'would be split')
    // The widest of the forms that the server's releases rewrite, in code too.
    .refine((text) => !/<(![a-z]+|@\w+|[^<|]+\|[^>]+)>/.test(text), 'would be rewritten'),
});

// A fenced block, inline code, a link, or bold text: whichever starts first. All else is a plain character.
const MARKDOWN =
  /^(`{3,})\n([^]*?)\n {0,3}\1`* *$|(?<!`)(`+)(?!`)(.+?)(?<!`)\3(?!`)|\[([^\]\n]+)\]\((https?:\/\/[^\s()]+)\)|\*\*([^*\n]+)\*\*|([^])/gm;

function failure(status: number, cause: string, message = 'Failed to handle the payload.'): Answer {
  return { status, body: { id: `web.incoming_webhook.${cause}.app_error`, message, status_code: status } };
}

const answers = {
  retry: (seconds: number): Answer => ({
    status: 429,
    headers: { 'retry-after': String(seconds) },
    body: 'limit exceeded',
  }),
  outage: failure(500, 'general'),
  badMessage: failure(400, 'decode'),
  gone: failure(404, 'general'),
  /** For a deleted hook, and for a database that cannot be read. */
  unread: failure(400, 'general'),
};

function check(request: Request): Verdict {
  if (!/\/hooks\/[A-Za-z\d]+$/.test(request.path))
    return { problem: 'unknown path', answer: { status: 404 } };
  const { data, error } = message.safeParse(jsonOf(request));
  if (!data) return { problem: z.prettifyError(error), answer: answers.badMessage };

  const links: string[] = [];
  let outsideCode = '';
  const shown = data.text.replace(
    MARKDOWN,
    (_whole, _fence, block, _marks, code, label, href, bold, plain) => {
      if (href) links.push(href);
      outsideCode += label ?? bold ?? plain ?? ' ';
      return block ?? code?.replace(/^ (.*) $/, '$1') ?? label ?? bold ?? plain;
    },
  );
  if (/[`*_~[\]#<>|\\]/.test(outsideCode)) return { problem: 'stray markup', answer: answers.badMessage };
  // To the eye.
  const text = shown.replaceAll('<\u200b', '<').replaceAll('\u2223', '|');
  return { preview: text.split('\n')[0], text, links, pings: outsideCode.match(/@[\w.-]+/g) ?? [] };
}

/** A target is a webhook's path. */
function start(certificate: Certificate) {
  return startStandIn(certificate, {
    host: kit.host,
    answers,
    createChannel() {
      const credential = randomBytes(13).toString('hex');
      const target = `/hooks/${credential}`;
      return { definition: { type: 'mattermost', url: `https://${kit.host}${target}` }, target, credential };
    },
    targetOf: ({ path }) => path,
    check,
    accept: () => ({ status: 200, body: 'ok' }),
  });
}

export const kit: Kit = {
  host: 'mattermost.receiver.test',
  start,
  check,
  example: { url: 'https://chat.example.com/hooks/s3cretToken' },
  recognisable: [`chat.example.com/hooks/${'s3cret'.padEnd(26, 'a')}`],
};

import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Certificate } from '../certificates.js';
import { jsonOf, startStandIn, type Answer, type Kit, type Request, type Verdict } from './stand-in.js';

const message = z.strictObject({
  topic: z.string().regex(/^[\w-]{1,64}$/),
  title: z.string(),
  message: z.string().refine((text) => Buffer.byteLength(text) < 4096, 'would become a file'),
  priority: z.int().min(1).max(5),
  click: z.url().optional(),
});

// The apps make a link of a URL that stands as a word.
const BARE_URL = /(?<=\s)https?:\/\/[\w-]+\.[!-~]+(?=\s|$)/g;

function failure(code: number, error: string): Answer {
  const status = Math.floor(code / 100);
  return { status, body: { code, http: status, error } };
}

const answers = {
  /** Only a proxy in front of it names a delay. */
  retry: (seconds: number): Answer => ({ status: 429, headers: { 'retry-after': String(seconds) } }),
  outage: failure(50001, 'internal server error'),
  badMessage: failure(40024, 'invalid request: request body must be valid JSON'),
  gone: failure(40301, 'forbidden'),
};

function check(request: Request): Verdict {
  if (request.path !== '/') return { problem: 'JSON that would be shown raw', answer: answers.badMessage };
  if (Buffer.byteLength(request.body) > 8192)
    return { problem: 'too large', answer: failure(41303, 'JSON body too large') };
  const { data, error } = message.safeParse(jsonOf(request));
  if (!data) return { problem: z.prettifyError(error), answer: answers.badMessage };
  const links = [data.click ?? [], data.message.match(BARE_URL) ?? []].flat();
  return { preview: data.title, text: `${data.title}\n${data.message}`, links, pings: [] };
}

/** A target is a topic. */
function start(certificate: Certificate) {
  return startStandIn(certificate, {
    host: kit.host,
    answers,
    createChannel() {
      const [topic, token] = [12, 15].map((bytes) => randomBytes(bytes).toString('hex'));
      const definition = { type: 'ntfy', url: `https://${kit.host}/${topic}`, token: `tk_${token.slice(1)}` };
      return { definition, target: topic, credential: topic };
    },
    targetOf: (request) => jsonOf(request)?.topic ?? '',
    check,
    accept: (request) => ({ status: 200, body: { id: 'a', event: 'message', ...jsonOf(request) } }),
  });
}

export const kit: Kit = {
  host: 'ntfy.receiver.test',
  start,
  check,
  example: { url: 'https://ntfy.sh/s3cretToken' },
  recognisable: ['ntfy.sh/s3cretToken', 'tk_s3crets3crets3crets3crets3cre'],
  digestsForOne: 2,
};

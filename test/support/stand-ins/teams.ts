import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Certificate } from '../certificates.js';
import { jsonOf, startStandIn, type Answer, type Kit, type Request, type Verdict } from './stand-in.js';

const action = z.object({ type: z.literal('Action.OpenUrl'), title: z.string(), url: z.url() });
const run = z.object({
  type: z.literal('TextRun'),
  text: z
    .string()
    .min(1)
    .refine((text) => !text.includes('{{'), 'may be expanded'),
  selectAction: action.optional(),
});
const markdown = z.string().refine((text) => !/[*_[\]]/.test(text), 'may be read as Markdown');
const element = z.discriminatedUnion('type', [
  z.object({ type: z.literal('RichTextBlock'), inlines: z.array(run).min(1) }),
  z.object({ type: z.literal('FactSet'), facts: z.array(z.object({ title: markdown, value: markdown })) }),
]);
const card = z.object({
  type: z.literal('AdaptiveCard'),
  // With no `entities`, nobody is mentioned.
  msteams: z.strictObject({ width: z.string() }).optional(),
  body: z.array(element),
  actions: z.array(action).default([]),
});
const message = z.object({
  type: z.literal('message'),
  attachments: z.tuple([
    z.object({ contentType: z.literal('application/vnd.microsoft.card.adaptive'), content: card }),
  ]),
});

const failure = (status: number, code: string): Answer => ({
  status,
  body: { error: { code, message: code } },
});

const answers = {
  retry: (seconds: number): Answer => ({ status: 429, headers: { 'retry-after': String(seconds) } }),
  outage: failure(502, 'NoResponse'),
  badMessage: failure(400, 'InvalidRequestContent'),
  gone: failure(400, 'WorkflowTriggerIsNotEnabled'),
};

/** It also refuses the cards that the service would accept and then drop. */
function check(request: Request): Verdict {
  if (!/[?&]sig=./.test(request.path))
    return { problem: 'no signature', answer: failure(401, 'DirectApiAuthorizationRequired') };
  if (Buffer.byteLength(request.body) > 28_000) return { problem: 'too large', answer: answers.badMessage };
  const { data, error } = message.safeParse(jsonOf(request));
  if (!data) return { problem: z.prettifyError(error), answer: answers.badMessage };

  const { body, actions } = data.attachments[0].content;
  const lines = body.flatMap((part) =>
    part.type === 'FactSet'
      ? part.facts.map(({ title, value }) => `${title} ${value}`)
      : part.inlines.map(({ text }) => text).join(''),
  );
  const inline = body.flatMap((part) =>
    part.type === 'FactSet' ? [] : part.inlines.flatMap(({ selectAction }) => selectAction ?? []),
  );
  const text = [...lines, ...actions.map(({ title }) => title)].join('\n').replaceAll('{\u200b', '{');
  return { preview: lines[0], text, links: [...inline, ...actions].map(({ url }) => url), pings: [] };
}

const host = 'default0a1b.2c.environment.api.powerplatform.com';
const pathOf = (signature: string) =>
  `/powerautomate/automations/direct/workflows/9f8e/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=${signature}`;

/** A target is a path with its query. */
function start(certificate: Certificate) {
  return startStandIn(certificate, {
    host,
    answers,
    createChannel() {
      const credential = randomBytes(32).toString('base64url');
      const target = pathOf(credential);
      return { definition: { type: 'teams', url: `https://${host}:443${target}` }, target, credential };
    },
    targetOf: ({ path }) => path,
    check,
    accept: () => ({ status: 202 }),
  });
}

export const kit: Kit = {
  host,
  start,
  check,
  example: { url: `https://${host}${pathOf('s3cretToken')}` },
  recognisable: [pathOf('s3cretToken')],
};

import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Certificate } from '../certificates.js';
import { jsonOf, startStandIn, type Answer, type Kit, type Request, type Verdict } from './stand-in.js';

const payload = z.strictObject({
  summary: z.string().min(1).max(1024),
  source: z.string().min(1),
  timestamp: z.iso.datetime({ offset: true }).optional(),
  custom_details: z.record(z.string(), z.unknown()).default({}),
});
const change = z.strictObject({
  routing_key: z.string().length(32),
  payload,
  links: z.array(z.strictObject({ href: z.url(), text: z.string() })).default([]),
});
const alert = change.extend({
  event_action: z.enum(['trigger', 'acknowledge', 'resolve']),
  dedup_key: z.string().min(1).max(255),
  payload: payload.extend({ severity: z.enum(['critical', 'error', 'warning', 'info']) }),
});
const schemas = { '/v2/enqueue': alert, '/v2/change/enqueue': change };

const answers = {
  retry: (seconds: number): Answer => ({ status: 429, headers: { 'retry-after': String(seconds) } }),
  outage: { status: 500 },
  badMessage: {
    status: 400,
    body: { status: 'invalid event', message: 'Event object is invalid', errors: ["'summary' is too long"] },
  },
  gone: { status: 400, body: 'Invalid routing key' },
};

function check(request: Request): Verdict {
  const schema = schemas[request.path];
  if (!schema) return { problem: 'unknown path', answer: { status: 404 } };
  const { data, error } = schema.safeParse(jsonOf(request));
  if (!data) return { problem: z.prettifyError(error), answer: answers.badMessage };
  const { summary, custom_details } = data.payload;
  const text = [summary, ...Object.entries(custom_details).map((pair) => pair.join(': '))].join('\n');
  return { preview: summary, text, links: data.links.map(({ href }) => href), pings: [] };
}

/** A target is a routing key. */
async function start(certificate: Certificate) {
  const openAlerts = new Set<string>();
  const standIn = await startStandIn(certificate, {
    host: kit.host,
    answers,
    createChannel() {
      const routing_key = randomBytes(16).toString('hex');
      return { definition: { type: 'pagerduty', routing_key }, target: routing_key, credential: routing_key };
    },
    targetOf: (request) => jsonOf(request)?.routing_key ?? '',
    check,
    accept(request) {
      const { routing_key, event_action, dedup_key } = jsonOf(request);
      if (event_action === 'trigger') openAlerts.add(`${routing_key} ${dedup_key}`);
      if (event_action === 'resolve') openAlerts.delete(`${routing_key} ${dedup_key}`);
      return { status: 202, body: { status: 'success', message: 'Event processed', dedup_key } };
    },
  });
  return { ...standIn, openAlerts };
}

export const kit = {
  host: 'events.pagerduty.com',
  start,
  check,
  example: { routing_key: 's3cretToken'.padEnd(32, '0') },
} satisfies Kit;

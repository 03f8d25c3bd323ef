import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, lenient, readJson, unacknowledged } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { interpretStatus } from '../status.js';

const answerSchema = z.object({ id: z.string(), message: lenient(z.string()) });

// A deleted hook gets these, but so does any hook while the database cannot be read.
const HOOK_NOT_READ = /^web\.incoming_webhook\.(general|invalid)\.app_error$/;

/** By the statuses with which Mattermost itself says that the channel is gone: what mends it. */
const REMEDIES: ReadonlyMap<number, string> = new Map([
  [403, "Check that the webhook's creator may still post in its channel."],
  [404, 'Create a new incoming webhook, and give the channel its URL.'],
  [501, 'Ask a Mattermost admin to enable incoming webhooks.'],
]);

export function interpretMattermost(response: InboundResponse, now: number): Outcome {
  const answer = readJson(answerSchema, response.body);
  const message = describeAnswer('Mattermost', response, answer?.message);
  const remedy = answer && REMEDIES.get(response.status);
  if (remedy !== undefined) return { kind: 'gone', message: `${message} ${remedy}` };
  // Not Mattermost's own, but that of a proxy while the server restarts.
  if (response.status === 404) return { kind: 'retry', message };
  if (response.status === 400 && HOOK_NOT_READ.test(answer?.id ?? ''))
    return { kind: 'retry', message: `${message} If this lasts, check that the webhook still exists.` };
  const outcome = interpretStatus(response, now, message);
  return outcome.kind === 'delivered' && response.body.trim() !== 'ok'
    ? unacknowledged('Mattermost', response)
    : outcome;
}

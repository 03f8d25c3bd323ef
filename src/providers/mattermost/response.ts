import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, lenient, readJson } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { interpretStatus } from '../status.js';

const answerSchema = z.object({ id: z.string(), message: lenient(z.string()) });

// Newer servers give the first for whatever goes wrong once they have read the message.
const NO_SUCH_HOOK = /^web\.incoming_webhook\.(general|invalid)\.app_error$/;

function remedyFor(status: number, errorId: string): string | undefined {
  if (status === 501) return 'Ask a Mattermost admin to enable incoming webhooks.';
  if (status === 403) return "Check that the webhook's creator may still post in its channel.";
  const isMissing = status === 404 || (status === 400 && NO_SUCH_HOOK.test(errorId));
  return isMissing ? 'Create a new incoming webhook, and give the channel its URL.' : undefined;
}

export function interpretMattermost(response: InboundResponse, now: number): Outcome {
  const answer = readJson(answerSchema, response.body);
  const message = describeAnswer('Mattermost', response, answer?.message);
  const remedy = answer && remedyFor(response.status, answer.id);
  if (remedy !== undefined) return { kind: 'gone', message: `${message} ${remedy}` };
  // Not Mattermost's own, but that of a proxy while the server restarts.
  if (response.status === 404) return { kind: 'retry', message };
  return interpretStatus(response, now, message);
}

import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, lenient, readJson, waitMs, unacknowledged } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { interpretStatus } from '../status.js';

// Errors are one plain word, apart from some 429s.
const answerSchema = z.object({ error: lenient(z.string()), retry_after: waitMs });

const REPLACE = 'Create a new incoming webhook, and give the channel its URL.';
const ALLOW = 'Ask a Slack admin to allow posting there, or use another Slack channel.';

/** By the errors which mean that the channel is gone: what mends it. */
const REMEDIES: ReadonlyMap<string, string> = new Map([
  ['action_prohibited', ALLOW],
  ['posting_to_general_channel_denied', ALLOW],
  ['channel_is_archived', 'Unarchive the Slack channel, or use another.'],
  ['channel_not_found', REPLACE],
  ['user_not_found', REPLACE],
  ['invalid_token', REPLACE],
  ['no_active_hooks', REPLACE],
  ['no_service', REPLACE],
  ['no_service_id', REPLACE],
  ['no_team', REPLACE],
  ['team_disabled', REPLACE],
]);

export function interpretSlack(response: InboundResponse, now: number): Outcome {
  const { status, body } = response;
  const answer = readJson(answerSchema, body);
  const message = describeAnswer('Slack', response, answer?.error);
  const outcome = interpretStatus(response, now, message);
  if (outcome.kind === 'delivered' && body.trim() === 'ok') return outcome;
  if (outcome.kind === 'retry') return { ...outcome, pauseMs: answer?.retry_after ?? outcome.pauseMs };

  // Slack redirects a path that it does not know to its documentation.
  const isUnknownPath = (status >= 300 && status < 400) || status === 404 || status === 410;
  const remedy = REMEDIES.get(answer?.error ?? body.trim()) ?? (isUnknownPath ? REPLACE : undefined);
  if (remedy !== undefined) return { kind: 'gone', message: `${message} ${remedy}` };
  return outcome.kind === 'delivered' ? unacknowledged('Slack', response) : outcome;
}

import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, lenient, readJson, hasField, unacknowledged } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { interpretStatus } from '../status.js';

const answerSchema = z.object({ code: lenient(z.int()), error: lenient(z.string()) });

const DAILY_QUOTA = 42908;
const DAY_MS = 86_400_000;
// ntfy names no delay, and its public server bans a sender that does not slow down.
const LIMITED_PAUSE_MS = 60_000;
const RENAME = 'Use a topic of another name.';

/** By the codes which mean that the channel is gone: what mends it. */
const REMEDIES: ReadonlyMap<number | undefined, string> = new Map([
  [40009, RENAME],
  [40010, RENAME],
  [40101, 'Give the channel a current access token.'],
  [40301, 'Give the channel a token that may write to the topic.'],
  [40401, "Check the topic's URL."],
]);

export function interpretNtfy(response: InboundResponse, now: number): Outcome {
  const { code, error } = readJson(answerSchema, response.body) ?? {};
  const message = describeAnswer('ntfy', response, error);
  const outcome = interpretStatus(response, now, message);
  if (outcome.kind === 'delivered')
    return hasField(response, /"id"\s*:/) ? outcome : unacknowledged('ntfy', response);
  if (outcome.kind === 'retry') {
    if (response.status !== 429) return outcome;
    if (code !== DAILY_QUOTA) return { ...outcome, pauseMs: outcome.pauseMs ?? LIMITED_PAUSE_MS };
    // It counts by our address, but not for a token with a plan, so other topics are still tried.
    const suspicion = { shortage: 'provider_limit' } as const;
    return { ...outcome, pauseMs: outcome.pauseMs ?? DAY_MS - (now % DAY_MS), suspicion };
  }
  const remedy = REMEDIES.get(code);
  return remedy === undefined ? outcome : { kind: 'gone', message: `${message} ${remedy}` };
}

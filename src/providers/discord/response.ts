import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, lenient, readJson, waitMs, hasField, unacknowledged } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { retryAfterMs } from '../retry-after.js';
import { interpretStatus } from '../status.js';

const answerSchema = z.object({
  message: lenient(z.string()),
  code: lenient(z.int()),
  errors: z.unknown().optional(),
  retry_after: waitMs,
  global: lenient(z.boolean()),
});
type Answer = Partial<z.infer<typeof answerSchema>>;

const CLOUDFLARE_BLOCK = 40333;
const BLOCKED_PAUSE_MS = 60_000;
const BLOCKED = 'The block is on this sender, not on the channel: the operator should look into it.';
const REPLACE = 'Create a new webhook in Discord, and give the channel its URL.';

/** By the codes which mean that the channel is gone: what mends it. */
const REMEDIES: ReadonlyMap<number | undefined, string> = new Map([
  [10003, "Check the URL's thread_id, or create a new webhook."],
  [10015, REPLACE],
  [50027, REPLACE],
  [160005, 'Unlock the thread, or use another.'],
  [220001, "Add ?thread_id= and the ID of one of the forum's posts to the URL."],
]);

function wordsOf({ message, code, errors }: Answer): string | undefined {
  if (message === undefined) return undefined;
  return `${message}${code ? `, code ${code}` : ''}${errors ? `: ${JSON.stringify(errors)}` : ''}`;
}

/** The rest that is due when a response used the last request of its bucket. */
function bucketPauseMs({ headers }: InboundResponse): number | undefined {
  if (headers['x-ratelimit-remaining'] !== '0') return undefined;
  return waitMs.parse(Number(headers['x-ratelimit-reset-after']));
}

export function interpretDiscord(response: InboundResponse, now: number): Outcome {
  const { status, headers, body } = response;
  const answer: Answer = readJson(answerSchema, body) ?? {};
  const message = describeAnswer('Discord', response, wordsOf(answer));
  const outcome = interpretStatus(response, now, message);
  if (outcome.kind === 'delivered') {
    const isSaved = status === 204 || hasField(response, /"id"\s*:/);
    return isSaved ? { ...outcome, pauseMs: bucketPauseMs(response) } : unacknowledged('Discord', response);
  }

  // Discord's own 429 gives a delay and a scope. One with neither comes from Cloudflare, in front of it.
  const scope = headers['x-ratelimit-scope'];
  const isForeignLimit = status === 429 && answer.retry_after === undefined && scope === undefined;
  // So does a 403 without Discord's JSON: an HTML page, or a line such as "error code: 1020".
  const isForeignRefusal = status === 403 && answer.code === undefined && answer.message === undefined;
  if (isForeignLimit || isForeignRefusal || answer.code === CLOUDFLARE_BLOCK) {
    const pauseMs = retryAfterMs(response, now) ?? BLOCKED_PAUSE_MS;
    // Its firewall may also object to one message's words.
    const suspicion = {
      shortage: 'provider_limit',
      extent: status === 429 ? 'everyone' : 'unknown',
    } as const;
    return { kind: 'retry', message: `${message} ${BLOCKED}`, pauseMs, pausesProvider: true, suspicion };
  }
  if (outcome.kind === 'retry') {
    const pauseMs = answer.retry_after ?? outcome.pauseMs ?? bucketPauseMs(response);
    return { ...outcome, pauseMs, pausesProvider: answer.global === true || scope === 'global' };
  }

  const remedy = REMEDIES.get(answer.code) ?? (status === 401 || status === 404 ? REPLACE : undefined);
  return remedy === undefined ? outcome : { kind: 'gone', message: `${message} ${remedy}` };
}

import type { InboundResponse } from '../../egress/http.js';
import { describeAnswer, unacknowledged } from '../chat/answer.js';
import type { Outcome } from '../provider.js';
import { interpretStatus } from '../status.js';

// PagerDuty asks for this between retries, and its 429 names no delay.
const LIMITED_PAUSE_MS = 30_000;
const REPLACE = "Give the channel the integration's current key, and check its region.";

export function interpretPagerDuty(response: InboundResponse, now: number): Outcome {
  const { status, body } = response;
  const message = describeAnswer('PagerDuty', response);
  if (status === 400 && /routing.key/i.test(body)) return { kind: 'gone', message: `${message} ${REPLACE}` };
  const outcome = interpretStatus(response, now, message);
  if (outcome.kind === 'delivered' && status !== 202) return unacknowledged('PagerDuty', response);
  if (outcome.kind !== 'retry' || status !== 429) return outcome;
  return { ...outcome, pauseMs: outcome.pauseMs ?? LIMITED_PAUSE_MS };
}

import type { InboundResponse } from '../egress/http.js';
import type { Outcome } from './provider.js';
import { retryAfterMs } from './retry-after.js';

/** The contract's response table, which also serves for what a chat provider does not document. */
export function interpretStatus(response: InboundResponse, now: number, message: string): Outcome {
  const { status } = response;
  if (status >= 200 && status < 300) return { kind: 'delivered' };
  if (status >= 500 || status === 408 || status === 425 || status === 429) {
    return { kind: 'retry', message, pauseMs: retryAfterMs(response, now) };
  }
  return { kind: 'failed', message };
}

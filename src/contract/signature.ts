import { createHmac } from 'node:crypto';
import type { WebhookEvent } from './event.js';

export function sign(secret: string, timestamp: string, body: string | Uint8Array): string {
  return `v1=${createHmac('sha256', secret).update(`${timestamp}.`).update(body).digest('hex')}`;
}

/** The contract's headers for one attempt, stamped with the time it is sent. */
export function contractHeaders(
  event: WebhookEvent,
  body: string,
  secret: string | undefined,
  now: number,
): Record<string, string> {
  const timestamp = String(Math.floor(now / 1000));
  return {
    'X-CronEngine-Webhook-Version': '1',
    'X-CronEngine-Event-Id': event.id,
    'X-CronEngine-Event-Type': event.type,
    'X-CronEngine-Timestamp': timestamp,
    ...(secret !== undefined && { 'X-CronEngine-Signature': sign(secret, timestamp, body) }),
  };
}

import { timingSafeEqual } from 'node:crypto';
import { NotifyError } from '../base/errors.js';
import { eventSchema, type WebhookEvent } from './event.js';
import { sign } from './signature.js';

const TOLERANCE_SECONDS = 300;

interface VerifyWebhookInput {
  /** The request's body exactly as it arrived, before any JSON parsing. */
  body: string | Uint8Array;
  headers: Headers | Readonly<Record<string, string | readonly string[] | undefined>>;
  /** The channel's secret, or several while it is being replaced. */
  secret: string | readonly string[];
}

function refuse(message: string): never {
  throw new NotifyError('invalid_signature', message);
}

function readHeader(headers: VerifyWebhookInput['headers'], name: string): string {
  const entries = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  const value = entries.find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
  return value?.toString() ?? refuse(`The request has no ${name} header.`);
}

function isSame(expected: string, given: string): boolean {
  const [left, right] = [Buffer.from(expected), Buffer.from(given)];
  return left.length === right.length && timingSafeEqual(left, right);
}

/** Returns the event of a genuine, recent webhook request, and throws for any other. */
export function verifyWebhook({ body, headers, secret }: VerifyWebhookInput): WebhookEvent {
  if (typeof body !== 'string' && !ArrayBuffer.isView(body)) {
    refuse('The body must be the raw text or bytes of the request, not parsed JSON.');
  }
  // An unset variable must not become an empty key, which anyone could sign with.
  const secrets = [secret].flat().filter(Boolean);
  if (secrets.length === 0) refuse('No secret was given to verify the request with.');

  const timestamp = readHeader(headers, 'X-CronEngine-Timestamp');
  const signature = readHeader(headers, 'X-CronEngine-Signature');
  if (!secrets.some((candidate) => isSame(sign(candidate, timestamp, body), signature))) {
    refuse('The signature does not match the body and the secret.');
  }
  if (!/^\d+$/.test(timestamp) || Math.abs(Date.now() / 1000 - Number(timestamp)) > TOLERANCE_SECONDS) {
    refuse('The timestamp is more than five minutes off: the request is a replay, or a clock is wrong.');
  }
  return eventSchema.parse(JSON.parse(typeof body === 'string' ? body : new TextDecoder().decode(body)));
}

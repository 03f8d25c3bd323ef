import { createHmac } from 'node:crypto';
import { z } from 'zod';
import { expecting } from '../../contract/fields.js';
import { optional } from '../optional.js';

// The Standard Webhooks specification.

const PREFIX = 'whsec_';
const KEY_FORM = 'whsec_ and then 24 to 64 bytes in base64';
const FORM = `a list of one or two keys, each ${KEY_FORM}`;

export const encodedKeyOf = (secret: string): string => secret.slice(PREFIX.length);
const keyOf = (secret: string): Buffer => Buffer.from(encodedKeyOf(secret), 'base64');

function isKey(secret: string): boolean {
  const { length } = keyOf(secret);
  return /^whsec_[A-Za-z\d+/]+={0,2}$/.test(secret) && length >= 24 && length <= 64;
}

export const standardSecretsField = optional(
  z
    .union([z.array(z.string()), z.string()], expecting(FORM))
    .transform((given) => [...new Set([given].flat().map((secret) => secret.trim()))])
    .refine((secrets) => secrets.length <= 2 && secrets.every(isKey), `must be ${FORM}`)
    .transform((secrets) => (secrets.length === 0 ? undefined : secrets)),
).describe(FORM);

export function standardHeaders(
  eventId: string,
  body: string,
  secrets: readonly string[],
  now: number,
): Record<string, string> {
  // A full stop parts the signed fields, so an id may not hold one.
  const id = eventId.replaceAll('%', '%25').replaceAll('.', '%2E');
  const timestamp = String(Math.floor(now / 1000));
  const signatures = secrets.map(
    (secret) =>
      `v1,${createHmac('sha256', keyOf(secret)).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
  );
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signatures.join(' ') };
}

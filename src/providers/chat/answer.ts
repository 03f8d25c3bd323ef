import { z } from 'zod';
import type { InboundResponse } from '../../egress/http.js';
import type { Outcome } from '../provider.js';

const LONGEST_QUOTE = 500;

/** A field of a provider's answer. One of an unexpected shape must not hide the others. */
export function lenient<Output>(schema: z.ZodType<Output>): z.ZodType<Output | undefined> {
  return schema.optional().catch(undefined);
}

/** A wait in seconds, which may have a fraction, given back in milliseconds. */
export const waitMs = lenient(
  z
    .number()
    .nonnegative()
    .transform((seconds) => Math.ceil(seconds * 1000)),
);

/** The body's fields, or nothing if it is not such JSON: a proxy's error page, for one. */
export function readJson<Output>(schema: z.ZodType<Output>, body: string): Output | undefined {
  try {
    return schema.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}

/** The start of a provider's words. They stay as written, to be masked later. */
export function quoteAnswer(words: string, wasCut = false): string {
  const isCut = wasCut || words.length > LONGEST_QUOTE;
  // The word at a cut may be half a credential, which the mask would not know.
  return (isCut ? words.slice(0, LONGEST_QUOTE).replace(/[\w%:\\-]*$/, '…') : words).toWellFormed();
}

/** The provider's own words, from `text` or else the body. */
export function describeAnswer(provider: string, response: InboundResponse, text?: string): string {
  const quote = quoteAnswer((text ?? response.body).trim(), text === undefined && response.isCut);
  return `${provider} answered HTTP ${response.status}${quote === '' ? '' : ` (${quote})`}.`;
}

/** For a 2xx that is not the provider's own acknowledgement. A sign-in page answers 200 too. */
export function unacknowledged(provider: string, { status, body, isCut }: InboundResponse): Outcome {
  const answer = `The answer was HTTP ${status}, but`;
  if (isCut && body === '') return { kind: 'retry', message: `${answer} it broke off.` };
  const advice = 'Check the URL, and that no sign-in page or proxy stands in front of it.';
  return { kind: 'failed', message: `${answer} not ${provider}'s. ${advice}`, isAboutMessage: false };
}

/** Whether the body is a JSON object with this field. It may have been cut, since providers echo the message. */
export function hasField({ body }: InboundResponse, field: RegExp): boolean {
  return body.trimStart().startsWith('{') && field.test(body);
}

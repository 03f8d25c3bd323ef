import { z } from 'zod';
import { expecting } from '../../contract/fields.js';
import { basicCredentials } from '../../egress/http.js';
import { pastedUrl, type Normalised } from '../chat/pasted-url.js';
import { readerFields } from '../reader.js';
import { optional } from '../optional.js';

const TOKEN_FORM = 'an access token, such as tk_…';
// What ntfy serves under a topic, as a subscriber or a script would have it.
const ENDING = /(?<=^\/[^/]+)\/(json|sse|raw|ws|publish|send|trigger)$/;

function normalise(url: URL): Normalised {
  if (url.searchParams.has('auth')) return { problem: 'has ?auth=, which belongs in token' };
  const path = url.pathname.replace(/\/+$/, '').replace(ENDING, '');
  if (!/\/[\w-]{1,64}$/.test(path))
    return { problem: 'does not end in one topic of up to 64 letters, digits, - and _' };
  return Object.assign(url, { pathname: path, search: '', hash: '' }).href;
}

const token = z
  .string(expecting(TOKEN_FORM))
  .trim()
  .regex(/^([Bb]earer +)?[!-~]{1,512}$/, expecting(TOKEN_FORM))
  .transform((given) => given.replace(/^bearer +/i, ''))
  .describe(TOKEN_FORM);

export const schema = z
  .strictObject({
    url: pastedUrl("the topic's URL, such as https://ntfy.sh/my-topic", normalise, { isSelfHosted: true }),
    token: optional(token),
    ...readerFields,
  })
  .refine((given) => given.token === undefined || basicCredentials(new URL(given.url)) === undefined, {
    path: ['token'],
    error: 'is given, and the URL has a user or password; give only one of them',
    when: ({ issues }) => issues.length === 0,
  });

export type NtfySettings = z.infer<typeof schema>;

export function topicOf({ url }: NtfySettings): string {
  return url.slice(url.lastIndexOf('/') + 1);
}

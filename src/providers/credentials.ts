import { looksLikeCredential, LONGEST_EXAMINED } from '../contract/credentials.js';
import { channelIdSchema } from '../contract/ids.js';
import { providerCredentials } from './registry.js';

const forms = [...providerCredentials.values()].flatMap((credentials) => credentials?.form ?? []);

function hasProviderForm(text: string): boolean {
  return forms.some((form) => form.test(text.slice(0, LONGEST_EXAMINED)));
}

/** Whether a text is a URL, or a credential of any channel type. */
export function isCredential(text: string): boolean {
  return looksLikeCredential(text) || hasProviderForm(text);
}

/** A channel's id where it is about to be stored or logged. */
export const storedIdSchema = channelIdSchema.refine(
  (id) => looksLikeCredential(id) || !hasProviderForm(id),
  'looks like a URL or a token, not an id; send a definition, with an id of its own',
);

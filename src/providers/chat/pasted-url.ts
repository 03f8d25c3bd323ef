import { z } from 'zod';
import { expecting } from '../../contract/fields.js';
import { hasUnescapedPassword, UNESCAPED_PASSWORD } from '../../runtime/url-password.js';

export type Normalised = string | { problem: string };

/**
 * A provider's URL in its one stored form. Every refusal ends by saying what to paste: `form`.
 * A server that anyone can host may have a port, and a user and password.
 */
export function pastedUrl(
  form: string,
  normalise: (url: URL) => Normalised,
  { isSelfHosted = false } = {},
): z.ZodType<string, string> {
  function read(text: string): Normalised {
    const url = URL.parse(text);
    if (isSelfHosted && hasUnescapedPassword(text)) return { problem: UNESCAPED_PASSWORD };
    if (url?.protocol !== 'https:') return { problem: 'is not an https:// URL' };
    if (isSelfHosted) return normalise(url);
    if (url.port !== '') return { problem: 'must not have a port' };
    if (url.username !== '' || url.password !== '') return { problem: 'must not have a user or password' };
    return normalise(url);
  }

  return z
    .string(expecting(form))
    .trim()
    .max(4096, 'is longer than 4,096 characters')
    .transform((text, context) => {
      const url = read(text);
      if (typeof url === 'string') return url;
      context.addIssue(`${url.problem}; paste ${form}`);
      return z.NEVER;
    })
    .describe(form);
}

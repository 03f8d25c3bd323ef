import { z } from 'zod';
import { expecting } from '../../contract/fields.js';
import { hasUnescapedPassword, UNESCAPED_PASSWORD } from '../../base/url-password.js';

export type Normalised = string | { problem: string };

const LONGEST_URL = 4096;
const TOO_LONG = 'is longer than 4,096 characters';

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
    .max(LONGEST_URL, TOO_LONG)
    .transform((text, context) => {
      const url = read(text);
      // Encoding lengthens it, and what is stored must be accepted again.
      if (typeof url === 'string' && url.length <= LONGEST_URL) return url;
      context.addIssue(
        `${typeof url === 'string' ? `${TOO_LONG} once encoded` : url.problem}; paste ${form}`,
      );
      return z.NEVER;
    })
    .describe(form);
}

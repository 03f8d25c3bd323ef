// A URL's host ends at the first #, / or ?. One of them in a password makes the user name the host, and puts
// the rest of the password where it is shown or sent.

export const UNESCAPED_PASSWORD =
  'seems to have a #, / or ? in its user name or password; write # as %23, / as %2F, ? as %3F, \\ as %5C and @ as %40 there';

/** Enough to tell for a URL that has no other use for an @, as Redis's has none. */
export function hasAtSignPastHost(text: string): boolean {
  return /^[^/]*\/\/[^/?#]*[/?#].*@/s.test(text);
}

/** For a web URL, whose path and query may well hold an @. */
export function hasUnescapedPassword(text: string): boolean {
  const [, authority = '', rest = ''] = /^https?:[/\\]*([^/\\?#]*)(.*)/is.exec(text.trim()) ?? [];
  if (!rest.includes('@')) return false;
  const url = URL.parse(text);
  if (url === null) return true;
  if (!authority.includes(':')) return rest.startsWith('#');
  // A name with no dot would be refused anyway, and that refusal would repeat it.
  return url.hash.includes('@') || !/[.:]/.test(url.hostname);
}

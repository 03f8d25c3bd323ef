import { unescape } from 'node:querystring';
import { CUT_MARK, shortenMiddle } from '../base/text.js';
import { hasUnescapedPassword } from '../base/url-password.js';
import { createMask, SHORTEST_PIECE } from './mask.js';

const LONGEST_READ = 8192;
const MOST_PARAMETERS = 20;

// A value by itself is hidden only if it is named or spelt as a key: that of `?task=daily-report` is the job's name.
const KEY = /^[^=]*(?:key|token|secret|pass|pw|auth|sig)|[\da-f]{12}|(?=[a-z]{0,15}\d)[a-z\d]{16}/i;

const isTelling = (text: string): boolean => text.length >= SHORTEST_PIECE;

/** Read from the text, as an error quotes the URL as it was typed, even one that does not parse. */
function secretsOf(given: string): string[] {
  if (!/[@?]/.test(given)) return [];
  const url = given.trim().slice(0, LONGEST_READ);
  const form = hasUnescapedPassword(url) ? /^[^/]*\/\/(.*)@/s : /^(?:[^/]*\/\/)?([^/?#]*)@/;
  const [head = '', login = ''] = form.exec(url) ?? [];
  const query = /\?([^#]*)/.exec(url.slice(head.length))?.[1] ?? '';
  const pairs = query.split('&').slice(0, MOST_PARAMETERS);
  const parts = pairs.flatMap((pair) => [
    pair.includes('=') ? pair : '',
    KEY.test(pair) ? pair.replace(/^[^=]*=/, '') : '',
  ]);
  const password = login.slice(login.indexOf(':') + 1);
  const secrets = [
    isTelling(login) ? login : login && `${login}@`,
    isTelling(query) && query.includes('=') ? query : query && `?${query}`,
    ...[password, ...parts].filter(isTelling),
  ].filter(Boolean);
  const basic = login.includes(':') ? [Buffer.from(unescape(login)).toString('base64')] : [];
  return [...new Set([...secrets, ...secrets.map((secret) => unescape(secret)), ...basic])];
}

/** Hides the password and query of a job's own URL in a text that people will read, and cuts it to `mostRead`. */
export function maskForJob(url: string, mostRead = LONGEST_READ): (text: string) => string {
  const secrets = secretsOf(url);
  if (secrets.length === 0) return (text) => text;
  const mask = createMask({ secrets });
  const reach = Math.min(url.length, LONGEST_READ);
  return (text) =>
    shortenMiddle(text.trim(), mostRead)
      .split(CUT_MARK)
      .map((part) => mask(part))
      .map((part, index, { length }) => {
        // A cut may have gone through a secret, so the broken words beside it go too.
        const start = index === 0 ? 0 : part.slice(0, reach).search(/\s|$/);
        const broken = index === length - 1 ? '' : (part.slice(-reach).split(/\s/).at(-1) ?? '');
        return part.slice(start, part.length - broken.length);
      })
      .join(CUT_MARK);
}

/** The same for what is kept of a receiver's answer, which may have been cut inside one, with no mark. */
export function maskAnswerForJob(url: string, answer: string): string {
  const secrets = secretsOf(url);
  if (secrets.length === 0) return answer;
  const mask = createMask({ secrets }, SHORTEST_PIECE);
  const [whole, cut] = [mask(answer), mask(answer, true)];
  // Taken for cut, an answer that ends in no secret would still lose what looks like half an escape.
  return whole.startsWith(cut) ? whole : cut;
}

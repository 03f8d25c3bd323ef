import { isIP } from 'node:net';
import { describe, expect, test } from '@jest/globals';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { createDestinationPolicy } from '../../src/index.js';
import { kits } from '../support/stand-ins/kits.js';
import addresses from '../vectors/addresses.json' with { type: 'json' };
import urls from '../vectors/urls.json' with { type: 'json' };

const policy = createDestinationPolicy();
// The rest are texts that a URL reads as something else, such as a name.
const literals = addresses.filter(({ address }) => isIP(address) !== 0);
const selfHosted = Object.keys(kits).filter((type) => kits[type].host.endsWith('.receiver.test'));

describe.each(selfHosted)('a %s channel, which may be on any host', (type) => {
  const { pathname } = new URL(kits[type].example.url);
  const refusalOf = (url: string) => {
    const parsed = parseDefinition({ id: 1, type, url }, policy);
    return 'refusal' in parsed ? parsed.refusal.code : undefined;
  };

  test('follows the address vectors', () => {
    const wrong = literals.filter(({ address, allowed }) => {
      const url = `https://${address.includes(':') ? `[${address}]` : address}${pathname}`;
      if (!URL.canParse(url)) return refusalOf(url) === undefined;
      return refusalOf(url) !== (allowed ? undefined : 'blocked_destination');
    });
    expect(wrong).toEqual([]);
  });

  test('follows the URL vectors, given its own path', () => {
    const wrong = urls.filter(({ url, allowed }) => {
      const withPath = url.trim().replace(/^([a-z]+:\/\/[^/?#\\]+).*$/is, `$1${pathname}`);
      return (refusalOf(withPath) === undefined) !== allowed;
    });
    expect(wrong).toEqual([]);
  });

  test('refuses a password that is not escaped', () => {
    expect(refusalOf(`https://cron.bot:2024${pathname}#y@example.com${pathname}`)).toBe('invalid_channel');
  });
});

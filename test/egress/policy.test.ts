import { expect, test } from '@jest/globals';
import { createMachinePolicy } from '../../src/egress/policy.js';
import { createDestinationPolicy } from '../../src/index.js';
import addresses from '../vectors/addresses.json' with { type: 'json' };
import urls from '../vectors/urls.json' with { type: 'json' };

const policy = createDestinationPolicy();
const verdict = (allowed: boolean) =>
  allowed
    ? { allowed }
    : { allowed, reason: { code: 'blocked_destination', message: expect.stringMatching(/\w.*\.$/) } };

test.each(addresses)('address $address: $why', ({ address, allowed }) => {
  expect(policy.checkAddress(address)).toEqual(verdict(allowed));
});

test.each(urls)('URL $url: $why', ({ url, allowed }) => {
  expect(policy.checkUrl(url)).toEqual(verdict(allowed));
});

test('blocked addresses, ranges and names are refused in every spelling', () => {
  const blocking = createDestinationPolicy({
    blocked: ['8.8.8.8', '9.9.0.0/16', '2606:4700::/32', '*.Bücher.example.'],
  });
  const hosts = [
    '8.8.8.8',
    '[64:ff9b::808:808]',
    '0x09090101',
    '[2606:4700:0::1]',
    'a.bücher.example',
    'xn--bcher-kva.example.',
  ];
  expect(hosts.filter((host) => blocking.checkUrl(`https://${host}/`).allowed)).toEqual([]);
  expect(blocking.checkUrl('https://8.8.4.4/').allowed).toBe(true);
});

test('allowed networks let private addresses through, but not past the two lists', () => {
  const own = createDestinationPolicy({
    allowedNetworks: ['10.0.0.0/8'],
    blocked: ['10.0.0.9'],
    ownHosts: ['own.example'],
  });
  const allowed = ['10.1.2.3', '10.0.0.9', '192.168.0.1', 'api.own.example'].map(
    (host) => own.checkUrl(`https://${host}`).allowed,
  );
  expect(allowed).toEqual([true, false, false, false]);
});

test("a running process refuses its machine's own public address", () => {
  const interfaces = { eth0: [{ address: '8.8.8.8' }] } as never;
  expect(createMachinePolicy({}, interfaces).checkAddress('64:ff9b::808:808').allowed).toBe(false);
  expect(createMachinePolicy({}, interfaces).checkAddress('8.8.4.4').allowed).toBe(true);
});

test.each(['10.0.0.0/33', '10.0.0', 'https://example.com/', '010.0.0.1'])(
  'an entry such as %s is an error',
  (entry) => {
    expect(() => createDestinationPolicy({ blocked: [entry] })).toThrow('cannot use');
  },
);

test('a reason never repeats the path or the user', () => {
  for (const url of ['http://user:SECRET@example.com/SECRET', 'https://SECRET@localhost/SECRET', 'SECRET']) {
    expect(JSON.stringify(policy.checkUrl(url))).not.toMatch(/secret/i);
  }
});

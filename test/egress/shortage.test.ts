import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import { explain } from '../../src/egress/failure.js';
import { shortageBehind } from '../../src/egress/shortage.js';
import { startDns } from '../support/dns.js';
import { projectRoot, withFileLimit } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { answered, failed, useLab } from './lab.js';

const lab = useLab();
const NAME = 'hooks.receiver.test';
const hostUrl = (index: number) => lab.receiver.url('/', `h${index}.receiver.test`);
const theirs = { address: null, reason: { code: 'dns_error', message: expect.stringContaining(NAME) } };

describe('the budget of sockets', () => {
  test('is kept by giving up idle connections, the oldest first', async () => {
    const send = lab.open(10_000, { capacity: 3 });
    for (const index of [0, 1, 2, 3, 4, 2, 3, 4])
      expect(await send(hostUrl(index))).toMatchObject(answered(200));
    await waitFor('the surplus to close', () => lab.receiver.sockets.size === 3);
    expect(lab.receiver.connections).toBe(5);
  });

  test('counts the sockets of a slow look-up, and gives slow look-ups half of it at most', async () => {
    const send = lab.open(3500, { capacity: 4 });
    for (const index of [0, 1, 2, 3]) await send(hostUrl(index));
    lab.dns.answers.set(NAME, 'silence').set('h9.receiver.test', 'silence');
    const silent = Promise.all([send(), send(hostUrl(9))]);
    await waitFor('idle connections to make room', () => lab.receiver.sockets.size === 2);
    expect(await send(hostUrl(4))).toMatchObject(answered(200));
    const shortages = (await silent).map((sent) => 'reason' in sent && sent.shortage);
    expect(shortages.toSorted()).toEqual(['descriptors', undefined]);
  });

  test('is a shortage once all of it is busy, and until then only', async () => {
    const send = lab.open(10_000, { capacity: 1 });
    lab.receiver.on('/held', async () => {
      during = await send();
      return 200;
    });
    let during: unknown;
    await send(lab.receiver.url('/held'));
    expect([during, await send()]).toMatchObject([{ shortage: 'descriptors' }, answered(200)]);
  });
});

test('descriptors that something else took are named, for a name and an address alike', async () => {
  const settings = {
    ownHosts: [],
    blocked: [],
    allowedNetworks: ['127.0.0.1/32'],
    dnsServers: [lab.dns.server],
    timeoutMs: 9000,
  };
  const program = `import { closeSync, openSync } from 'node:fs';
    import { createEgress } from './src/egress/egress.ts';
    const egress = createEgress(${JSON.stringify(settings)}, process.env.AUTHORITY);
    const results = [];
    async function send(host) {
      const sent = await egress.send({ url: new URL('https://' + host + ':${lab.receiver.port}'), headers: {}, body: '' });
      results.push(sent.shortage ?? sent.response?.status ?? sent.reason);
    }
    function takeAll() { try { for (;;) openSync('/dev/null'); } catch {} }
    async function oneIsFree() {
      for (const deadline = Date.now() + 5000; Date.now() < deadline; await new Promise(setImmediate))
        try { return closeSync(openSync('/dev/null')); } catch {}
    }
    const { stdout } = process;
    await Promise.all(['h1', 'h2', 'h3'].map((name) => send(name + '.receiver.test')));
    for (const host of ['b.receiver.test', '127.0.0.1']) {
      takeAll();
      await send(host);
      await oneIsFree();
      await send(host);
    }
    stdout.write(JSON.stringify(results));`;
  const [shell, ...words] = withFileLimit(128);
  const { stdout } = await promisify(execFile)(
    shell,
    [...words, process.execPath, '--import', 'tsx', '--input-type=module', '-e', program],
    { cwd: projectRoot, env: { PATH: process.env.PATH, AUTHORITY: lab.certificate.cert } },
  );
  // Each second try has the descriptors of the idle connections that the first gave up. On Node 24 a name takes several.
  expect(JSON.parse(stdout)).toEqual([200, 200, 200, 'descriptors', 200, 'descriptors', 200]);
});

test.each([
  ['EMFILE', '192.0.2.1', [], 'descriptors'],
  ['ENFILE', '192.0.2.1', [], 'descriptors'],
  ['EADDRNOTAVAIL', '192.0.2.1', [], 'local_ports'],
  ['EADDRNOTAVAIL', '2001:db8::1', ['::1', '2001:db8::2'], 'local_ports'],
  ['EADDRNOTAVAIL', '2001:db8::1', ['10.0.0.2', '::1', 'fe80::1'], undefined],
  ['ENOBUFS', '192.0.2.1', [], 'socket_memory'],
  ['ECONNREFUSED', '192.0.2.1', [], undefined],
  ['ENETUNREACH', '2001:db8::1', [], undefined],
])('%s for %s on a machine with %j is the shortage %s', (code, address, own, shortage) => {
  expect(shortageBehind(code, address, () => own)).toBe(shortage);
});

test('an address that we could not dial excuses the others, unless one took the request', () => {
  const target = { host: NAME, address: '192.0.2.1', port: 443 };
  const ours = { connection: { target, phase: 'connecting' }, code: 'EADDRNOTAVAIL' } as const;
  const at = (phase: 'handshaking' | 'open') => ({ connection: { target, phase }, code: 'ECONNRESET' });
  expect(explain([at('handshaking'), ours], 1)?.shortage).toBe('local_ports');
  expect(explain([ours, at('open')], 1)?.shortage).toBeUndefined();
});

describe('the resolver', () => {
  test.each(['silence', 'servfail', 'refused'] as const)(
    'is at fault when it gives %s for every name',
    async (answer) => {
      const send = lab.open(700);
      await send(hostUrl(0));
      lab.dns.answers.set('*', answer);
      expect(await send()).toMatchObject({ ...failed('dns_error'), shortage: 'resolver' });
    },
  );

  test('is at fault when nothing listens, and is used again once it is back', async () => {
    const send = lab.open(600_000);
    await lab.dns.stop();
    expect(await send()).toMatchObject({ shortage: 'resolver' });
    lab.onEnd((await startDns(Number(lab.dns.server.split(':')[1]))).stop);
    expect(await send()).toMatchObject(answered(200));
  });

  test('does not leave the blame with a customer when it mends just before it is checked', async () => {
    lab.dns.answers.set('*', 'servfail').set('*.com', () => (lab.dns.answers.clear(), []));
    expect(await lab.open()()).toMatchObject(answered(200));
  });

  test('is at fault when it has lost its way out, though it has its cache, the root and zones of its own', async () => {
    const send = lab.open();
    await send(hostUrl(0));
    lab.dns.answers.set('*', 'servfail').set('.', []).set('com', []);
    lab.dns.answers.set('h0.receiver.test', ['127.0.0.1']).set('*.h0.receiver.test', 'nxdomain');
    expect(await send()).toMatchObject({ shortage: 'resolver' });
  });

  test('is at fault when it has had only its cache since we started', async () => {
    lab.dns.answers.set('*', 'servfail').set('.', []).set('h0.receiver.test', ['127.0.0.1']);
    const send = lab.open();
    expect([await send(hostUrl(0)), await send()]).toMatchObject([answered(200), { shortage: 'resolver' }]);
  });

  test('is not at fault if it has never seen outside, but still reaches another zone', async () => {
    lab.dns.answers.set('*.com', 'servfail').set(NAME, 'servfail');
    const send = lab.open();
    await send(hostUrl(0));
    expect(await send()).toEqual(theirs);
  });

  test('is not at fault if it only refuses to speak of other zones', async () => {
    lab.dns.answers.set('*.com', 'refused').set(NAME, 'servfail');
    expect(await lab.open()()).toEqual(theirs);
  });

  test("is not at fault for a name server that is silent for one family, and the other's lack", async () => {
    lab.dns.answers.set(NAME, (type) => (type === 'A' ? 'silence' : []));
    expect(await lab.open(1000)()).toEqual(theirs);
  });

  test("is not at fault for a customer's silence when one of its two servers is dead", async () => {
    const dead = await startDns();
    await dead.stop();
    lab.dns.answers.set(NAME, 'silence');
    expect(await lab.open(2500, { dnsServers: [lab.dns.server, dead.server] })()).toEqual(theirs);
  });
});

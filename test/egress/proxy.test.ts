import { isIP } from 'node:net';
import { createServer } from 'node:tls';
import { expect, test } from '@jest/globals';
import { createEgress } from '../../src/egress/egress.js';
import { createCertificate } from '../support/certificates.js';
import { freePort } from '../support/ports.js';
import { proxyUrl, startTunnelProxy } from '../support/tunnel-proxy.js';
import { waitFor } from '../support/wait.js';
import addresses from '../vectors/addresses.json' with { type: 'json' };
import urls from '../vectors/urls.json' with { type: 'json' };
import { answered, failed, useLab } from './lab.js';

const lab = useLab();

async function setUp(timeoutMs = 5000, trusted = '') {
  const proxy = await startTunnelProxy(lab.receiver.port);
  lab.onEnd(proxy.stop);
  return { proxy, send: lab.open(timeoutMs, { proxyUrl: proxy.url, trusted }) };
}

test('asks for the vetted address, keeps the tunnel, and tells the receiver nothing of the proxy', async () => {
  const { proxy, send } = await setUp();
  expect([await send(), await send()]).toMatchObject([answered(200), answered(200)]);
  expect(proxy.asked).toEqual([`127.0.0.1:${lab.receiver.port}`]);
  expect(lab.receiver.requests[0].headers).toMatchObject({
    host: `hooks.receiver.test:${lab.receiver.port}`,
  });
  expect(lab.receiver.requests[0].headers).not.toHaveProperty('proxy-authorization');
});

test('vets each attempt, although a tunnel is open', async () => {
  const { proxy, send } = await setUp();
  await send();
  lab.dns.answers.set('*', ['127.0.0.1', '127.0.0.99']);
  expect(await send()).toMatchObject(failed('blocked_destination'));
  expect([proxy.asked.length, lab.receiver.requests.length]).toEqual([1, 1]);
});

test('no refused address or URL of the vectors reaches a proxy, which here dials nothing', async () => {
  const proxy = await startTunnelProxy();
  const settings = { ownHosts: ['cronengine.com'], blocked: [], allowedNetworks: [], timeoutMs: 5000 };
  const egress = createEgress({ ...settings, dnsServers: [lab.dns.server], proxyUrl: proxy.url });
  lab.onEnd(proxy.stop);
  lab.onEnd(egress.close);
  const send = (url: string) => egress.send({ url: new URL(url), headers: {}, body: '' });
  // First, to show that a send goes to the proxy and nowhere else.
  const local = createEgress({
    ...settings,
    allowedNetworks: ['127.0.0.1'],
    dnsServers: [],
    proxyUrl: proxy.url,
  });
  await local.send({ url: new URL(lab.receiver.url('/', '127.0.0.1')), headers: {}, body: '' });
  expect([proxy.asked.splice(0).length, lab.receiver.connections]).toEqual([1, 0]);

  const refused = addresses.filter(
    ({ address, allowed }) => !allowed && isIP(address) && !address.includes('%'),
  );
  expect(refused.length).toBeGreaterThan(100);
  for (const { address } of refused) {
    const literal = isIP(address) === 6 ? `[${address}]` : address;
    expect(await send(`https://${literal}/`)).toMatchObject(failed('blocked_destination'));
    // The test's DNS server cannot write this form.
    if (/:.*\./.test(address)) continue;
    lab.dns.answers.set('*', [address]);
    expect(await send('https://hooks.receiver.test/')).toMatchObject(failed('blocked_destination'));
  }
  lab.dns.answers.set('*', 'nxdomain');
  for (const { url } of urls.filter(({ url, allowed }) => !allowed && URL.canParse(url)))
    expect(await send(url)).toMatchObject(failed('blocked_destination'));
  expect(proxy.asked).toEqual([]);
});

test('checks the certificate against the name, and not the address', async () => {
  const forAddress = await createCertificate(['127.0.0.2']);
  await lab.serve(createServer(forAddress), '127.0.0.2');
  lab.dns.answers.set('*', ['127.0.0.2']);
  const { send } = await setUp(5000, forAddress.cert);
  expect(await send()).toEqual({
    address: '127.0.0.2',
    reason: { code: 'tls_error', message: expect.stringContaining('for another name') },
  });
  expect(await send(lab.receiver.url('/', '127.0.0.1'))).toMatchObject(answered(200));
});

test('reads an untidy answer through the tunnel', async () => {
  const answer = 'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\né!';
  const server = createServer(lab.certificate, (socket) => socket.once('data', () => socket.write(answer)));
  await lab.serve(server, '127.0.0.2');
  lab.dns.answers.set('*', ['127.0.0.2']);
  const { proxy, send } = await setUp();
  expect(await send()).toMatchObject({ response: { status: 200, body: 'é!' } });
  await waitFor('the tunnel to close', () => proxy.sockets.size === 0);
});

test('goes on to the next address when the proxy cannot reach the first', async () => {
  const { send } = await setUp();
  lab.dns.answers.set('*', ['127.0.0.3', '127.0.0.1']);
  expect(await send()).toMatchObject(answered(200));
});

test.each([403, 500, 502, 503, 504, 'waits'] as const)(
  "the proxy's %s is about the receiver",
  async (mode) => {
    const { proxy, send } = await setUp(mode === 'waits' ? 800 : 5000);
    proxy.state.mode = mode;
    expect(await send()).toEqual({
      address: '127.0.0.1',
      reason: { code: mode === 'waits' ? 'timeout' : 'connection_error', message: expect.any(String) },
    });
    await waitFor('the connection to close', () => proxy.sockets.size === 0);
  },
);

test.each([
  [401, 'proxy_login'],
  [407, 'proxy_login'],
  [429, 'proxy_full'],
  ['hangs', 'proxy'],
] as const)("the proxy's %s is ours", async (mode, shortage) => {
  const { proxy, send } = await setUp(mode === 'hangs' ? 800 : 5000);
  proxy.state.mode = mode;
  expect(await send()).toMatchObject({ shortage });
  expect(lab.receiver.connections).toBe(0);
});

test("smokescreen's denial is the receiver's and closes no tunnel, and its overload is ours and closes idle ones", async () => {
  const { proxy, send } = await setUp();
  const other = lab.receiver.url('/', 'other.receiver.test');
  await send();
  Object.assign(proxy.state, { mode: 407, header: 'X-Smokescreen-Error: denied' });
  expect(await send(other)).toEqual({
    address: '127.0.0.1',
    reason: { code: 'connection_error', message: expect.stringContaining('HTTP 407') },
  });
  expect(await send()).toMatchObject(answered(200));
  Object.assign(proxy.state, { mode: 503, header: 'Retry-After: 1' });
  expect(await send(other)).toMatchObject({ shortage: 'proxy_full' });
  await waitFor('the idle tunnel to close', () => proxy.sockets.size === 0);
});

test('a 403 on the usual port is ours until the proxy has let something through', async () => {
  const { proxy, send } = await setUp();
  const forbidden = async () => {
    proxy.state.mode = 403;
    return send('https://hooks.receiver.test/').finally(() => (proxy.state.mode = 'works'));
  };
  expect(await forbidden()).toMatchObject({ shortage: 'proxy_login' });
  await send();
  expect(await forbidden()).not.toHaveProperty('shortage');
});

test('a proxy that is down, or dies during a request, is ours, and is never bypassed', async () => {
  expect(await lab.open(5000, { proxyUrl: proxyUrl(await freePort()) })()).toMatchObject({
    shortage: 'proxy',
  });
  expect(lab.receiver.connections).toBe(0);
  const { proxy, send } = await setUp();
  lab.receiver.on('/', () => void proxy.stop());
  expect(await send()).toMatchObject({ shortage: 'proxy' });
});

test("a proxy that works but drops probes is not blamed for a receiver's silence, only for being down", async () => {
  const { proxy, send } = await setUp(800);
  proxy.state.dropsProbes = true;
  expect(await send()).toMatchObject(answered(200));
  await waitFor('the first probe', () => proxy.state.probes === 1);
  lab.receiver.on('/', () => undefined);
  expect(await send()).toMatchObject(failed('timeout'));
  await proxy.stop();
  expect(await send()).toMatchObject({ shortage: 'proxy' });
});

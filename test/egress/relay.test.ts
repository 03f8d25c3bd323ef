import { once } from 'node:events';
import { afterEach, beforeAll, expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { poolOptions } from '../../src/egress/mail/options.js';
import { createRelay } from '../../src/egress/mail/relay.js';
import { loadSettings } from '../../src/base/settings.js';
import { createCertificate, type Certificate } from '../support/certificates.js';
import { RELAY_PASSWORD, startRelay } from '../support/stand-ins/email.js';

const MAIL = {
  to: 'ops@customer.test',
  subject: 'a',
  text: 'a',
  html: 'a',
  id: '1',
  references: [],
  inReplyTo: undefined,
};
const TAKEN = { response: { status: 250 } };
const cleanUps: (() => unknown)[] = [];
let certificate: Certificate;
beforeAll(async () => {
  certificate = await createCertificate();
});
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

async function setUp(
  options = {},
  { timeoutMs = 5000, shown = certificate, trusted = certificate, host = '127.0.0.1' } = {},
) {
  const server = await startRelay(shown, options);
  const settings = loadSettings(
    { ...server.environment, NOTIFY_ENCRYPTION_KEYS: generateKey() },
    { timeoutMs },
  );
  const relay = createRelay(
    { ...settings, smtpUrl: settings.smtpUrl!.replace('127.0.0.1', host) },
    trusted.cert,
  );
  cleanUps.push(relay.close, () => server.stop({ awaitsClient: true }));
  return { server, relay };
}

test.each([
  ['smtp://mail.example.com', { port: 587, requireTLS: true, ignoreTLS: false }],
  ['smtp://10.0.0.1:25', { port: 25, requireTLS: true }],
  ['smtp://127.0.0.1.example.com', { requireTLS: true }],
  ['smtp://LocalHost:25', { requireTLS: false }],
  ['smtp://[::1]:25', { host: '::1', requireTLS: false }],
  ['smtp://user:password@relay.example.com:465', { port: 465, secure: true }],
  ['smtps://127.0.0.1', { port: 465, secure: true }],
])('%s gets %j', (url, options) => {
  expect(poolOptions(new URL(url), { connections: 1, timeoutMs: 1 })).toMatchObject(options);
});

test('smtps verifies the certificate, and sends no password to an impostor', async () => {
  const good = await setUp({ secure: true });
  expect(await good.relay.send(MAIL)).toMatchObject(TAKEN);
  const misnamed = await createCertificate(['another.test']);
  for (const certificates of [{ shown: await createCertificate() }, { shown: misnamed, trusted: misnamed }]) {
    const { server, relay } = await setUp({ secure: true }, certificates);
    expect(await relay.send(MAIL)).toMatchObject({ shortage: 'mail_relay' });
    expect(server.state.logins).toBe(0);
  }
});

test('a relay that is not plainly loopback must offer STARTTLS, with a certificate for it', async () => {
  // It leads to the test's own server, but is not written as a loopback address.
  const host = '[::ffff:127.0.0.1]';
  for (const options of [{ disabledCommands: ['STARTTLS'] }, {}]) {
    const { server, relay } = await setUp(options, { host, shown: await createCertificate() });
    expect(await relay.send(MAIL)).toMatchObject({ shortage: 'mail_relay' });
    expect(server.state).toMatchObject({ logins: 0 });
    expect(server.state.connections).toBeGreaterThan(0);
  }
  const own = await createCertificate(['0:0:0:0:0:ffff:7f00:1']);
  const { server, relay } = await setUp({}, { host, shown: own, trusted: own });
  expect(await relay.send(MAIL)).toMatchObject(TAKEN);
  expect(server.accepted).toMatchObject([{ isSecure: true }]);
});

test('a refused sender is ours, for the whole fleet', async () => {
  const { relay } = await setUp({ onMailFrom: (_address, _session, done) => done(new Error('Who?')) });
  expect(await relay.send(MAIL)).toMatchObject({ shortage: 'mail_login', extent: 'everyone' });
});

test('a burst with a wrong password is one failed login', async () => {
  const { server, relay } = await setUp();
  const burst = () => Promise.all(Array.from({ length: 5 }, () => relay.send(MAIL)));
  server.state.password = 'another';
  expect([await burst(), server.state.logins]).toMatchObject([Array(5).fill({ shortage: 'mail_login' }), 1]);
  server.state.password = RELAY_PASSWORD;
  expect(await burst()).toMatchObject(Array(5).fill(TAKEN));
});

test("greets with the sender's domain, and replaces a connection that the relay has closed", async () => {
  const greetings: string[] = [];
  const { server, relay } = await setUp({
    onMailFrom: (_address, { hostNameAppearsAs }, done) => done(void greetings.push(hostNameAppearsAs)),
  });
  expect(await relay.send(MAIL)).toMatchObject(TAKEN);
  await Promise.all([...server.sockets].map((socket) => once(socket.destroy(), 'close')));
  expect(await relay.send(MAIL)).toMatchObject(TAKEN);
  expect(greetings).toEqual(['cronengine.test', 'cronengine.test']);
});

test("silence is ours until the relay knows the recipient, and then that address's", async () => {
  const mute = await setUp({ onAuth: () => undefined }, { timeoutMs: 1000 });
  const { server, relay } = await setUp({}, { timeoutMs: 1000 });
  server.script('*', { status: 0 });
  const [ours, theirs] = await Promise.all([mute.relay.send(MAIL), relay.send(MAIL)]);
  expect([ours, mute.relay.outage(), relay.outage()]).toMatchObject([
    { shortage: 'mail_relay' },
    ours,
    undefined,
  ]);
  // It may be this worker's trouble alone, so the fleet is not slowed.
  expect(ours).not.toHaveProperty('extent');
  expect(theirs).toMatchObject({ reason: { code: 'timeout' } });
  expect(theirs).not.toHaveProperty('shortage');
});

test('a confirmation may come after the timeout, and a whole copy without one is an attempt', async () => {
  const late = await setUp(
    { onData: (stream, _session, done) => stream.resume().once('end', () => setTimeout(done, 1200)) },
    { timeoutMs: 1000 },
  );
  const { server, relay } = await setUp({
    onData: (stream) => stream.resume().once('end', () => server.sockets.forEach((each) => each.destroy())),
  });
  expect(await Promise.all([late.relay.send(MAIL), relay.send(MAIL)])).toEqual([
    expect.objectContaining({ response: expect.objectContaining(TAKEN.response) }),
    { address: null, reason: { code: 'connection_error', message: expect.stringContaining('not confirm') } },
  ]);
  expect(server.state.connections).toBe(1);
});

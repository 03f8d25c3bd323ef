import { once } from 'node:events';
import { afterEach, beforeAll, expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { poolOptions } from '../../src/egress/mail/options.js';
import { createRelay } from '../../src/egress/mail/relay.js';
import { loadSettings } from '../../src/base/settings.js';
import { createCertificate, type Certificate } from '../support/certificates.js';
import { startRelay } from '../support/stand-ins/email.js';
import { waitFor } from '../support/wait.js';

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

test.each([
  [421, 'Too many connections', 'mail_relay'],
  [530, '5.7.0 Log in first', 'mail_login'],
  [554, '5.7.1 <ops@customer.test>: Relay access denied', 'mail_login'],
  [550, 'relay not permitted', 'mail_login'],
  [553, '5.7.1 <alerts@cronengine.test>: Sender address rejected: not owned by user', 'mail_login'],
  [550, '5.1.1 <relay denied>: User unknown in relay recipient table', undefined],
  [
    550,
    '5.7.1 <ops@customer.test>: Recipient address rejected: undeliverable address: host mx.customer.test[192.0.2.1] said: 554 5.7.1 Relay access denied (in reply to RCPT TO command)',
    undefined,
  ],
  [550, 'Response: 550 relay not permitted', undefined],
  [452, '4.2.2 Mailbox full', undefined],
])('%i %s, for the recipient, is the shortage %s', async (status, body, shortage) => {
  const { server, relay } = await setUp();
  server.script('*', { status, body });
  expect(await relay.send(MAIL)).toMatchObject(
    shortage ? { shortage } : { response: { status, isAboutRecipient: true } },
  );
});

test.each([
  [554, 'Message rejected: Email address is not verified. The following identities failed the check'],
  [550, 'The from address does not match a verified Sender Identity.'],
  [554, '5.2.252 SendAsDenied; notify not allowed to send as alerts'],
])('%i %s, for the message, is ours', async (status, body) => {
  const { server, relay } = await setUp();
  server.script('*', { status, body, at: 'DATA' });
  expect(await relay.send(MAIL)).toMatchObject({ shortage: 'mail_login' });
});

test('a refused sender is ours', async () => {
  const { relay } = await setUp({ onMailFrom: (_address, _session, done) => done(new Error('Who?')) });
  expect(await relay.send(MAIL)).toMatchObject({ shortage: 'mail_login' });
  expect(relay.outage?.()).toMatchObject({ shortage: 'mail_login' });
});

test('a burst shares a few connections, and one that the relay has closed is replaced', async () => {
  const { server, relay } = await setUp();
  // A mail that gets no turn within a second is put off, and its worker comes back with it.
  const sendInTurn = () =>
    waitFor('a turn', async () => {
      const sent = await relay.send(MAIL);
      return !JSON.stringify(sent).includes('every connection is busy') && sent;
    });
  expect(await Promise.all(Array.from({ length: 20 }, sendInTurn))).toMatchObject(Array(20).fill(TAKEN));
  expect(server.state.connections).toBeLessThanOrEqual(8);
  await Promise.all([...server.sockets].map((socket) => once(socket.destroy(), 'close')));
  expect(await relay.send(MAIL)).toMatchObject(TAKEN);
});

test('a relay that is silent is left to a probe until it is back', async () => {
  let isSilent = true;
  const { server, relay } = await setUp(
    { onConnect: (_session, done) => isSilent || done() },
    { timeoutMs: 1000 },
  );
  expect(await relay.send(MAIL)).toMatchObject({ shortage: 'mail_relay' });
  await waitFor('the probe to fail', () => relay.outage?.());
  for (let count = 0; count < 5; count++)
    expect(await relay.send(MAIL)).toMatchObject({ shortage: 'mail_relay' });
  expect(server.state.connections).toBeLessThanOrEqual(3);
  isSilent = false;
  await waitFor('the probe to succeed', () => relay.outage?.() === undefined);
  expect(await relay.send(MAIL)).toMatchObject(TAKEN);
});

test('one domain that the relay stalls over, or will not relay to, stops no other', async () => {
  const { server, relay } = await setUp({}, { timeoutMs: 1500 });
  const sendTo = (to: string) => relay.send({ ...MAIL, to });
  server.script('a@stalls.test', { status: 0, at: 'DATA' }, Infinity);
  server.script('a@denied.test', { status: 554, body: 'Relay access denied' });
  expect(await sendTo('a@denied.test')).toMatchObject({ shortage: 'mail_login' });
  expect(await sendTo('a@stalls.test')).toMatchObject({ shortage: 'mail_relay' });
  const stalled = Array.from({ length: 8 }, () => sendTo('a@stalls.test'));
  expect(await relay.send(MAIL)).toMatchObject(TAKEN);
  await Promise.all(stalled);
  await server.stop();
});

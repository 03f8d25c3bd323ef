import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { failed, recovered } from '../providers/digest/digesting.js';
import { freePort } from '../support/ports.js';
import { relaySettings } from '../support/stand-ins/email.js';
import { useWorld } from '../support/world.js';
import { startServer } from './servers.js';

const createWorld = useWorld();

test('Mailpit takes a failure and its recovery over TLS from a worker process, and reads them as a thread', async () => {
  const [smtp, web] = [await freePort(), await freePort()];
  const world = await createWorld(relaySettings(smtp, 'smtps'));
  const [cert, key] = ['authority.pem', 'key.pem'].map((name) => join(world.directory, name));
  writeFileSync(key, world.certificate.key);
  const options = [
    `--smtp=127.0.0.1:${smtp}`,
    `--listen=127.0.0.1:${web}`,
    `--database=${join(world.directory, 'mailpit.db')}`,
    `--smtp-tls-cert=${cert}`,
    `--smtp-tls-key=${key}`,
    ...['--smtp-require-tls', '--smtp-auth-accept-any', '--smtp-disable-rdns', '--disable-version-check'],
  ];
  await startServer(world, ['mailpit', ...options], [smtp, web]);
  await world.spawnWorker();

  const job = { name: '請求書 <b>sync</b>\nBcc: other@customer.test' };
  const channels = [{ id: 1, type: 'email', to: 'ops@customer.test' }];
  await world.notifier.enqueue([failed, recovered].map((make) => ({ event: make(1, { job }), channels })));
  await world.drained();

  const get = async (path: string) => (await fetch(`http://127.0.0.1:${web}/api/v1/${path}`)).json();
  const { messages } = await get('messages');
  expect(messages).toHaveLength(2);
  const [recovery, failure] = messages;
  expect(await get(`message/${failure.ID}`)).toMatchObject({
    Subject: '🚨 Job failed: 請求書 <b>sync</b> Bcc: other@customer.test',
    To: [{ Address: 'ops@customer.test' }],
    Bcc: [],
    Username: 'notify',
    Text: expect.stringContaining('請求書 <b>sync</b>'),
    HTML: expect.stringContaining('請求書 &lt;b&gt;sync&lt;/b&gt;'),
  });
  expect(await get(`message/${recovery.ID}/headers`)).toMatchObject({
    'In-Reply-To': [`<${failure.MessageID}>`],
    'Auto-Submitted': ['auto-generated'],
  });
});

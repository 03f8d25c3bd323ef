import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { send } from '../dispatch/support.js';
import { freePort } from '../support/ports.js';
import { proxyUrl } from '../support/tunnel-proxy.js';
import { useWorld } from '../support/world.js';
import { reported } from '../worker/outage.js';
import { startServer } from './servers.js';

const createWorld = useWorld();
const DELIVERED = { state: 'delivered', attempts: [{ status: 200, address: '127.0.0.1' }] };

async function setUp() {
  const port = await freePort();
  const world = await createWorld({
    NOTIFY_PROXY_URL: proxyUrl(port, 'right'),
    NOTIFY_MAX_ATTEMPTS: '1',
    NOTIFY_TIMEOUT_MS: '2000',
  });
  const [file, log] = ['conf', 'log'].map((ending) => join(world.directory, `tinyproxy-${port}.${ending}`));
  function startProxy(...rules: string[]) {
    writeFileSync(file, [`Port ${port}`, 'Listen 127.0.0.1', `LogFile "${log}"`, ...rules, ''].join('\n'));
    return startServer(world, ['tinyproxy', '-d', '-c', file], [port]);
  }
  await world.startWorker();
  return { world, startProxy, readLog: () => readFileSync(log, 'utf8') };
}

test('tinyproxy is given only vetted addresses, and what it cannot or will not reach is the receiver’s trouble', async () => {
  const { world, startProxy, readLog } = await setUp();
  const [closed, forbidden] = [await freePort(), await freePort()];
  await startProxy('BasicAuth notify right', `ConnectPort ${world.receiver.port}`, `ConnectPort ${closed}`);
  world.dns.answers.set('private.receiver.test', ['127.0.0.9']);
  const deliver = async (id: number, url: string) =>
    world.finished((await send(world, world.webhook(id, { url })))[0]);
  const refused = (status: number) => ({
    reason: { code: 'connection_error', message: expect.stringContaining(`HTTP ${status}`) },
  });

  expect(await deliver(1, world.receiver.url('/'))).toMatchObject(DELIVERED);
  expect(await deliver(2, `https://hooks.receiver.test:${closed}/`)).toMatchObject(refused(500));
  expect(await deliver(3, `https://hooks.receiver.test:${forbidden}/`)).toMatchObject(refused(403));
  expect(await deliver(4, world.receiver.url('/', 'private.receiver.test'))).toMatchObject({
    reason: { code: 'blocked_destination' },
  });
  expect(await deliver(5, world.receiver.url('/', 'hooks.misnamed.test'))).toMatchObject({
    reason: { code: 'tls_error' },
  });
  expect(readLog()).toContain(`CONNECT 127.0.0.1:${world.receiver.port} `);
  expect(readLog()).not.toMatch(/receiver\.test|127\.0\.0\.9/);
});

test.each([
  ['wants another password', 'BasicAuth notify other'],
  ['does not allow our address', 'Allow 127.0.0.9'],
])('a delivery waits for a tinyproxy that %s', async (_name, rule) => {
  const { world, startProxy } = await setUp();
  const refusing = await startProxy(rule);
  const [receipt] = await send(world, world.webhook(1));
  await reported(world, 'proxy_login');
  await refusing.stop();
  await startProxy();
  expect(await world.finished(receipt)).toMatchObject(DELIVERED);
});

test('a delivery waits for a tinyproxy that is frozen', async () => {
  const { world, startProxy } = await setUp();
  const { child } = await startProxy();
  child.kill('SIGSTOP');
  const [receipt] = await send(world, world.webhook(1));
  await reported(world, 'proxy');
  child.kill('SIGCONT');
  expect(await world.finished(receipt)).toMatchObject(DELIVERED);
});

import { expect, test } from '@jest/globals';
import { diagnose } from '../../src/operations/doctor.js';
import { LONG_BACKOFF, send } from '../dispatch/support.js';
import { freePort } from '../support/ports.js';
import { PROXY_PASSWORD, proxyUrl, startTunnelProxy } from '../support/tunnel-proxy.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { allThatIsShown, postponed, reported } from './outage.js';

const createWorld = useWorld();

test('deliveries wait for a proxy that is down and then refuses our login, at no cost', async () => {
  const port = await freePort();
  const world = await createWorld({
    ...LONG_BACKOFF,
    NOTIFY_MAX_ATTEMPTS: '1',
    NOTIFY_PROXY_URL: proxyUrl(port),
  });
  await world.startWorker();
  const receipts = await send(world, world.webhook(1), 6);
  await reported(world, 'proxy');

  const proxy = await startTunnelProxy(world.receiver.port, port);
  world.onEnd(proxy.stop);
  proxy.state.password = 'another';
  await reported(world, 'proxy_login');
  expect(await world.notifier.channels.get(1)).toMatchObject({ status: 'active' });
  expect(await allThatIsShown(world)).not.toContain('pr0xy');

  proxy.state.password = PROXY_PASSWORD;
  for (const receipt of receipts)
    expect(await world.finished(receipt)).toMatchObject({ state: 'delivered', attempts: [{ status: 200 }] });
});

test.each([
  ['turns silent', { mode: 'hangs' }, 'proxy'],
  ['refuses our login', { password: 'another' }, 'proxy_login'],
])('a proxy that %s is tried with one delivery now and then', async (_name, change, shortage) => {
  const world = await createWorld({ NOTIFY_TIMEOUT_MS: '1000' });
  const proxy = await startTunnelProxy(world.receiver.port);
  world.onEnd(proxy.stop);
  const { url } = await world.startWorker({ NOTIFY_PROXY_URL: proxy.url });
  await world.finished((await send(world, world.webhook(1)))[0]);
  await waitFor('the first probe to end', () => proxy.state.probes === 1);
  Object.assign(proxy.state, change);
  await send(world, world.webhook(2, { url: world.receiver.url('/', 'other.receiver.test') }), 30);
  await waitFor('many tries', async () => (await postponed(url, shortage)) >= 30);
  expect(proxy.asked.length).toBeLessThan(8);
});

test('warns at the start and in doctor of an HTTPS_PROXY that is ignored', async () => {
  const HTTPS_PROXY = proxyUrl(await freePort());
  const world = await createWorld({ HTTPS_PROXY });
  const warnings = async (more = {}) =>
    (await diagnose({ ...world.environment, ...more })).findings.filter(({ check }) => check === 'proxy');
  expect(await warnings()).toMatchObject([{ ok: false, fix: expect.stringContaining('NOTIFY_PROXY_URL') }]);
  expect(await warnings({ NOTIFY_PROXY_URL: HTTPS_PROXY })).toEqual([]);
  expect(await warnings({ HTTPS_PROXY: '' })).toEqual([]);

  const { output } = await world.spawnWorker();
  expect(output.stdout).toContain('HTTPS_PROXY is set, but deliveries ignore it');
  expect(output.stdout + (await allThatIsShown(world))).not.toContain('pr0xy');
});

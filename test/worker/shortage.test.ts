import { createServer } from 'node:tls';
import { expect, test } from '@jest/globals';
import { diagnose } from '../../src/operations/doctor.js';
import { send } from '../dispatch/support.js';
import { sampleEvent } from '../support/events.js';
import { listen } from '../support/ports.js';
import { withFileLimit } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

async function readMetric(url: string, series: string): Promise<number> {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n');
  return Number(lines.find((line) => line.startsWith(`cronengine_notify_${series} `))?.split(' ')[1]);
}

const shortagesIn = async (world: World) =>
  (await diagnose(world.environment)).findings.filter(({ check }) => check === 'shortage');

// Only Linux tells a process its limit.
(process.platform === 'linux' ? test : test.skip)(
  'a worker with fewer descriptors than hosts delivers to each at once, and answers its probes',
  async () => {
    const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '1' });
    const messages = Array.from({ length: 300 }, (_, id) => ({
      event: sampleEvent(),
      channels: [world.webhook(id + 1, { url: world.receiver.url('/', `h${id}.receiver.test`) })],
    }));
    await world.notifier.enqueue(messages);
    const worker = await world.spawnWorker({}, { launcher: withFileLimit(160) });
    await waitFor('every host to be reached', async () => {
      // On a new connection each time, which takes a descriptor.
      expect((await fetch(`${worker.url}/healthz`, { headers: { connection: 'close' } })).status).toBe(200);
      return world.receiver.requests.length === messages.length;
    });
    await world.drained();
    expect(await readMetric(worker.url, 'attempts_total{type="webhook",outcome="delivered"}')).toBe(300);
    expect(await readMetric(worker.url, 'postponed_total{shortage="descriptors"}')).toBe(0);
    expect(worker.output.stdout).toContain('too low for NOTIFY_CONCURRENCY');
  },
);

test("our resolver's failure spends no attempt, marks no channel, and is named everywhere", async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '1', NOTIFY_BACKOFF_BASE_MS: '3600000' });
  const { url } = await world.startWorker();
  world.dns.answers.set('*', 'servfail');
  const receipts = await send(world, world.webhook(1), 6);
  await waitFor(
    'postponements',
    async () => (await readMetric(url, 'postponed_total{shortage="resolver"}')) >= 12,
  );

  expect(await world.notifier.channels.test(1)).toMatchObject({
    state: 'failed',
    reason: { code: 'internal_error', message: expect.stringContaining('DNS resolver') },
  });
  expect(await world.notifier.channels.get(1)).toMatchObject({ status: 'active' });
  expect(world.logs.join()).toContain('waiting for lack of resolver');
  expect(world.logs.join()).not.toContain('dns_error');
  expect(await shortagesIn(world)).toMatchObject([
    { ok: false, fix: expect.stringContaining('NOTIFY_DNS_SERVERS') },
  ]);

  world.dns.answers.clear();
  for (const receipt of receipts)
    expect(await world.finished(receipt)).toMatchObject({ state: 'delivered', attempts: [{ status: 200 }] });
});

test("a customer's broken name server spends attempts and marks the channel", async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '5', NOTIFY_BACKOFF_BASE_MS: '10' });
  await world.startWorker();
  world.dns.answers.set('hooks.receiver.test', 'servfail');
  const [receipt] = await send(world, world.webhook(1));
  expect(await world.finished(receipt)).toMatchObject({ state: 'failed', reason: { code: 'dns_error' } });
  expect(await world.notifier.channels.get(1)).toMatchObject({ status: 'failing' });
  expect(await shortagesIn(world)).toEqual([]);
});

test('a retry by another worker starts at another address', async () => {
  const world = await createWorld({ NOTIFY_ALLOWED_NETWORKS: '127.0.0.0/30' });
  const first = await world.startWorker();
  const bad = createServer(world.certificate, (socket) =>
    socket.once('data', () => {
      void first.stop();
      socket.destroy();
    }),
  );
  await listen(bad, '127.0.0.2', world.receiver.port);
  world.onEnd(() => bad.close());
  world.dns.answers.set('*', ['127.0.0.2', '127.0.0.1']);
  const [receipt] = await send(world, world.webhook(1));
  await waitFor('the first attempt', () => world.logs.join().includes('connection_error'));
  await first.stop();
  await world.startWorker();
  expect(await world.finished(receipt)).toMatchObject({
    attempts: [{ address: '127.0.0.2' }, { address: '127.0.0.1', status: 200 }],
  });
});

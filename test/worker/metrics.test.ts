import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { openAdmin } from '../admin/admin.js';
import { send } from '../dispatch/support.js';
import { projectRoot } from '../support/processes.js';
import { startSlack } from '../support/stand-ins/index.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

async function scrape(url: string): Promise<Record<string, number>> {
  const text = await (await fetch(`${url}/metrics`)).text();
  return Object.fromEntries(
    [...text.matchAll(/^cronengine_notify_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
}

test('counts attempts, failures and channels, with no label that names a user, and has all that deploy/ uses', async () => {
  const world = await createWorld();
  const { url } = await world.startWorker();
  world.receiver.on('/customer-a', () => (world.receiver.to('/customer-a').length === 1 ? 500 : 200));
  world.receiver.on('/customer-b', () => 404);
  for (const id of ['customer-a', 'customer-b']) await send(world, world.webhook(id));
  await world.drained();
  await world.notifier.channels.disable('customer-b');

  const metrics = await scrape(url);
  expect(metrics).toMatchObject({
    'attempts_total{type="webhook",outcome="delivered"}': 1,
    'attempts_total{type="webhook",outcome="retry"}': 1,
    'attempts_total{type="webhook",outcome="failed"}': 1,
    'attempts_total{type="slack",outcome="failed"}': 0,
    'attempt_duration_seconds_count{type="webhook"}': 3,
    'delivery_latency_seconds_count{type="webhook"}': 1,
    'failed_deliveries_total{reason="http_status"}': 1,
    'channels{status="active"}': 1,
    'channels{status="disabled"}': 1,
    workers: 1,
    redis_up: 1,
    pending_deliveries: 0,
  });
  expect(Object.keys(metrics).join()).not.toMatch(/customer-|receiver/);

  const files = readdirSync(join(projectRoot, 'deploy'), { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile(),
  );
  const used = files.flatMap(
    (file) =>
      readFileSync(join(file.parentPath, file.name), 'utf8').match(/(?<=cronengine_notify_)\w+/g) ?? [],
  );
  const served = Object.keys(metrics).map((series) => series.split('{')[0]);
  expect(used.length).toBeGreaterThan(10);
  expect(used.filter((name) => !served.includes(name))).toEqual([]);
});

test("a worker's shortage is shown by admin too", async () => {
  const world = await createWorld();
  await world.startWorker();
  const { url } = await openAdmin(world);
  await send(world, { id: 'mail', type: 'email', to: 'ops@example.com' });
  await waitFor('the shortage', async () => (await scrape(url))['shortage{shortage="mail_settings"}'] === 1);
  expect((await scrape(url))['shortage{shortage="proxy"}']).toBe(0);
});

test('the backlog counts what only a worker is missing for, a due retry too, and shows its age', async () => {
  const world = await createWorld({ NOTIFY_BACKOFF_BASE_MS: '1500', NOTIFY_BACKOFF_MAX_MS: '1500' });
  world.receiver.on('/retried', () => 500);
  await send(world, world.webhook('retried'));
  const worker = await world.startWorker();
  await waitFor('the attempt', () => world.receiver.requests.length);
  await worker.stop();
  const { url } = await openAdmin(world);
  await waitFor(
    'the retry to be overdue',
    async () => (await scrape(url))['oldest_waiting_seconds{queue="deliveries"}'] > 0.2,
  );
  await send(world, world.webhook('new'), 300);
  expect((await scrape(url))['backlog{queue="deliveries"}']).toBe(301);
});

test("200 deliveries held by a chat's pace show by reason and age, and not in the backlog that workers scale on", async () => {
  const world = await createWorld();
  const slack = await startSlack(world.certificate);
  world.onEnd(slack.stop);
  await send(world, { id: 'chat', ...slack.createChannel().definition, digest: false }, 200);
  const { url } = await world.startWorker({}, { ports: { [slack.host]: slack.port } });
  const metrics = await waitFor('all to be parked', async () => {
    const found = await scrape(url);
    return slack.accepted.length > 1 && found['backlog{queue="deliveries"}'] === 0 && found;
  });
  expect(metrics['waiting_deliveries{reason="pace"}']).toBeGreaterThan(140);
  expect(metrics['longest_wait_seconds{reason="pace"}']).toBeGreaterThan(1);
  expect(metrics).toMatchObject({
    'waiting_deliveries{reason="backoff"}': 0,
    'queue_paused{queue="deliveries"}': 0,
  });
});

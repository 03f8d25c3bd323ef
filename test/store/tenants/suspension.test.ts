import { expect, test } from '@jest/globals';
import { reviewIncidents } from '../../../src/intake/alerting/alerting.js';
import { updateTenant } from '../../../src/store/tenants/tenants.js';
import { openAdmin } from '../../admin/admin.js';
import { LONG_BACKOFF } from '../../dispatch/support.js';
import { heardBy, report } from '../incidents/support.js';
import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import { startRelay } from '../../support/stand-ins/email.js';
import { useWorld } from '../../support/world.js';

const createWorld = useWorld();

test('a suspension is as disabling every channel, and after it a job that is still down is told', async () => {
  const world = await createWorld(LONG_BACKOFF);
  await world.startWorker();
  const { tenants } = world.notifier;
  const [acme, beta] = ['acme', 'beta'].map((id) => world.notifier.tenant(id));
  world.receiver.on('/a', () => 503);
  const [waiting] = await acme.enqueue(report(1, false, [{ channel: world.webhook('a') }]));
  await acme.channels.put(world.webhook('off'));
  await acme.channels.disable('off');
  await waitFor('the attempt', async () => (await acme.deliveries.get(waiting.delivery_id)).attempts.length);

  expect(await tenants.suspend('acme')).toMatchObject({ status: 'suspended', channels: 2 });
  const suspended = { code: 'tenant_suspended', message: 'Tenant acme was suspended by an operator.' };
  expect(await world.finished(waiting)).toMatchObject({ state: 'failed', reason: suspended });
  expect(await acme.enqueue(report(1, false, [{ channel: world.webhook('new') }], 8))).toMatchObject([
    { status: 'rejected', reason: suspended },
  ]);
  expect(await acme.channels.test('a')).toMatchObject({ state: 'failed', reason: suspended, attempts: [] });
  expect((await acme.channels.list({ status: 'disabled' })).items).toMatchObject(
    Array(3).fill({ reason: suspended }),
  );
  const [other] = await beta.enqueue({ event: sampleEvent(), channels: [world.webhook('b')] });
  expect((await world.finished(other)).state).toBe('delivered');
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path)).toEqual(['/a', '/b']);

  // A review that is still due would send the alerts, whatever resuming does.
  while (await reviewIncidents(world.context.store));
  world.receiver.on('/a', () => 200);
  expect(await tenants.resume('acme')).toMatchObject({ status: 'active', pending: 0 });
  expect((await acme.channels.list({ status: 'disabled' })).items).toMatchObject([{ id: 'off' }]);
  const heard = () => Promise.all([heardBy(acme, 'a'), heardBy(acme, 'new')]);
  await waitFor('both alerts, with no further run', async () => (await heard()).flat().length >= 2);
  await acme.enqueue([report(2, false, [{ channel: 'a' }]), report(2, false, [{ channel: 'new' }], 8)]);
  await world.drained();
  expect(await heard()).toEqual([['1 job.failed'], ['1 job.failed']]);
});

test('a failing channel is not announced again on resuming, and the log says whose suspension it was', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  world.receiver.on('/dead', () => 404);
  await world.notifier.enqueue({ tenant: 'acme', event: sampleEvent(), channels: [world.webhook('dead')] });
  await world.drained();
  const before = await world.notifier.notices.list();
  for (const action of ['suspend', 'resume']) await call(`POST /v1/tenants/acme/${action}`);
  expect(await world.notifier.notices.list()).toEqual(before);
  expect((await world.notifier.tenant('acme').channels.get('dead')).status).toBe('failing');
  expect(world.logs.find((line) => line.includes('/suspend'))).toContain('"tenant":"acme"');
});

test('workers finish a suspension whose caller died', async () => {
  const world = await createWorld();
  const channels = Array.from({ length: 150 }, (_, id) => world.webhook(id));
  const acme = world.notifier.tenant('acme');
  await acme.enqueue(channels.map((channel) => report(1, true, [{ channel }])));
  await updateTenant(world.context.store, { tenant: 'acme', isSuspended: true });
  await world.startWorker();
  await waitFor(
    'every channel',
    async () => (await acme.channels.list({ status: 'active' })).items.length === 0,
  );
});

test('a tenant exists from its first channel or report, and pages of them hold each once', async () => {
  const { notifier, webhook } = await createWorld();
  await notifier.enqueue([
    { tenant: 'nobody', event: sampleEvent(), channels: ['unknown'] },
    { tenant: 'reporting', ...report(1, true, []) },
    ...['one', 'two', 'two', undefined].map((tenant) => ({
      tenant,
      event: sampleEvent(),
      channels: [webhook(1)],
    })),
  ]);
  async function walk(sort: string) {
    const ids: string[] = [];
    for (let cursor; cursor !== null;) {
      const page = await notifier.tenants.list({ sort, limit: 1, cursor });
      ids.push(...page.items.map(({ id }) => id));
      cursor = page.next_cursor;
    }
    return ids;
  }
  expect([await walk('newest'), await walk('backlog')]).toEqual([
    ['reporting', 'two', 'one'],
    ['two', 'one', 'reporting'],
  ]);
  for (const operation of ['get', 'suspend', 'resume', 'erase'])
    await expect(notifier.tenants[operation]('nobody')).rejects.toMatchObject({ code: 'not_found' });
  for (const concurrency of [0, 1.5, 10_001, 'many'])
    await expect(notifier.tenants.update('one', { concurrency })).rejects.toThrow(/^concurrency: /);
});

test('test sends have a limit for each channel and each tenant, which a replay does not get round', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  const [acme, beta] = ['acme', 'beta'].map((id) => world.notifier.tenant(id));
  for (const id of [0, 1, 2, 3]) await acme.channels.put(world.webhook(id));
  await beta.channels.put(world.webhook(0));
  const tenTo = (id: number) => Promise.all(Array.from({ length: 10 }, () => acme.channels.test(id)));
  const [first] = await tenTo(0);
  await expect(acme.channels.test(0)).rejects.toMatchObject({ code: 'rate_limited' });
  await expect(acme.deliveries.replay(first.id)).rejects.toMatchObject({ code: 'rate_limited' });
  await Promise.all([1, 2].map(tenTo));
  const { status, headers, body } = await call('POST /v1/tenants/acme/channels/3/test');
  expect([status, headers.get('retry-after')]).toEqual([429, String(body.retry_after)]);
  expect(body.detail).toMatch(/30 a minute for a tenant\. Try again in \d+ s\.$/);
  expect((await beta.channels.test(0)).state).toBe('delivered');
  expect(world.receiver.requests).toHaveLength(31);
});

test("a mailbox has five of a tenant's tests and confirmations, however its channels spell it", async () => {
  const world = await createWorld();
  const relay = await startRelay(world.certificate);
  world.onEnd(relay.stop);
  await world.startWorker(relay.environment);
  async function confirm(tenant: string, name: string) {
    const { channels } = world.notifier.tenant(tenant);
    await channels.put({ id: name, type: 'email', to: `${name}@customer.test` });
    return channels.test(name, { confirm_url: 'https://app.example/confirm' });
  }
  const [first] = await Promise.all(
    ['ops', 'o.ps', 'op.s', 'ops+1', 'OPS+2'].map((name) => confirm('acme', name)),
  );
  const refusal = { code: 'rate_limited', message: expect.stringContaining('5 in 15 minutes for a mailbox') };
  await expect(confirm('acme', 'ops+3')).rejects.toMatchObject(refusal);
  await expect(world.notifier.deliveries.replay(first.id)).rejects.toMatchObject(refusal);
  await Promise.all([confirm('acme', 'dev'), confirm('beta', 'ops+3')]);
  expect(relay.accepted).toHaveLength(7);
});

import { expect, test } from '@jest/globals';
import type { EventType } from '../../../src/contract/event.js';
import { DELIVERED, REFUSED, RETRY, useDispatcher, type DirectDispatcher } from '../../dispatch/direct.js';
import { answerAll, answerNext, startsAfter, stateOf } from '../../dispatch/steps.js';
import { sampleEvent } from '../../support/events.js';

const openDispatcher = useDispatcher();

interface Flood {
  tenant?: string;
  /** Otherwise each channel has its own. */
  host?: string;
  type?: EventType;
  prefix?: string;
}

/** One delivery for each of so many channels. */
async function flood(
  direct: DirectDispatcher,
  count: number,
  { tenant, host, type, prefix = 'c' }: Flood = {},
) {
  const messages = Array.from({ length: count }, (_, number) => {
    const id = `${prefix}${number}`;
    const url = `https://${host ?? `${id}-${tenant ?? 'none'}`}.example.com/${id}`;
    const event = sampleEvent({ type, job: { id: number } });
    return { tenant, event, channels: [{ id, type: 'webhook', url }] };
  });
  return (await direct.notifier.enqueue(messages)).map(({ delivery_id }) => delivery_id!);
}

async function deliver(direct: DirectDispatcher, ids: string[], isSlow: boolean) {
  for (const id of ids) await direct.answer(id, DELIVERED, { isSlow });
}

async function hangAll(direct: DirectDispatcher) {
  for (let started; (started = await direct.run()).length > 0;)
    for (const id of started) await direct.answer(id, RETRY, { isSlow: true });
}

test("a tenant is held to its limit and by nothing else, and its own limit overrides the setting's", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '5' });
  await flood(direct, 40, { tenant: 'acme' });
  const started = await direct.run();
  expect(started).toHaveLength(5);
  const others = [await flood(direct, 5, { tenant: 'beta' }), await flood(direct, 20)].flat();
  expect((await direct.run()).sort()).toEqual(others);

  await deliver(direct, started.slice(0, 2), true);
  expect(await direct.run()).toHaveLength(2);
  await direct.notifier.tenants.update('acme', { concurrency: 12 });
  direct.pass(3000);
  expect(await direct.run()).toHaveLength(7);
  expect(await direct.notifier.tenants.update('acme', { concurrency: null })).toMatchObject({
    id: 'acme',
    status: 'active',
    muted_until: null,
    channels: 40,
    pending: 38,
    concurrency: null,
  });
  await deliver(direct, started.slice(2), false);
  expect(await direct.run()).toEqual([]);
});

test("a killed worker's attempts are taken over within their tenant's limit, and its slots come back", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '2' });
  const ids = await flood(direct, 6, { tenant: 'acme' });
  for (const id of await direct.run()) await direct.kill(id)();
  const started = await direct.run();
  direct.pass(3000);
  started.push(...(await direct.run()));
  expect(started).toHaveLength(2);
  await deliver(direct, started, false);
  expect([...started, ...(await answerAll(direct))].sort()).toEqual(ids);
});

test("channels that have not worked get a quarter of a worker's slots on their host, each for a second at most", async () => {
  const direct = await openDispatcher({ NOTIFY_CONCURRENCY: '64' });
  await flood(direct, 1, { host: 'one', prefix: 'working' });
  await deliver(direct, await direct.run(), true);
  await flood(direct, 100, { host: 'one' });
  const first = await direct.run();
  expect(first).toHaveLength(16);
  expect(await flood(direct, 1, { host: 'one', prefix: 'working' })).toEqual(await direct.run());

  await direct.answer(first[0], REFUSED);
  expect(await direct.run()).toHaveLength(1);
  const [bystander] = await flood(direct, 1, { host: 'one', tenant: 'other' });
  const next = await startsAfter(direct, 1000);
  expect([next.length, next.slice(0, 2)]).toEqual([16, expect.arrayContaining([bystander])]);
});

test("channels that wait for a host keep none of their tenant's slots from its others", async () => {
  const direct = await openDispatcher({ NOTIFY_CONCURRENCY: '32', NOTIFY_TENANT_CONCURRENCY: '4' });
  await flood(direct, 8, { host: 'shared' });
  const own = await flood(direct, 4, { tenant: 'acme' });
  await direct.run();
  await flood(direct, 10, { tenant: 'acme', host: 'shared', prefix: 'shared' });
  await direct.run();
  await deliver(direct, own, false);
  await direct.run();
  expect(await flood(direct, 1, { tenant: 'acme', prefix: 'idle' })).toEqual(await direct.run());
});

test("a suspended tenant's backlog fails without a request, and others' work goes on", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '1' });
  const ids = await flood(direct, 20, { tenant: 'acme' });
  await direct.run();
  await direct.notifier.tenants.suspend('acme');
  expect(await flood(direct, 1, { tenant: 'beta', type: 'job.run.failed' })).toEqual(await direct.run());
  const states = await Promise.all(ids.map((id) => stateOf(direct, id)));
  expect(states.sort()).toEqual(['pending', ...Array(19).fill('tenant_suspended')]);
});

test("as a tenant's backlog shrinks, what is new does not keep overtaking the rest of it", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '1' });
  const everyRun = { tenant: 'acme', type: 'job.run.failed' } as const;
  const ids = await flood(direct, 20, everyRun);
  const sent: string[] = [];
  while (sent.length < 25) {
    sent.push(await answerNext(direct));
    await flood(direct, 1, { ...everyRun, prefix: `new${sent.length}-` });
  }
  expect(sent).toEqual(expect.arrayContaining(ids));
});

test('receivers that succeed slowly stay active, and all get their turn', async () => {
  const direct = await openDispatcher({ NOTIFY_CONCURRENCY: '8' });
  for (let round = 0; round < 2; round++) {
    const [ids, sent] = [await flood(direct, 10), new Array<string>()];
    for (let started; (started = await direct.run()).length > 0; sent.push(...started))
      await deliver(direct, started, true);
    expect(sent.sort()).toEqual(ids);
  }
  expect((await direct.notifier.channels.list({ status: 'active' })).items).toHaveLength(10);
});

test('hanging channels share a pool, which holds up no healthy one and none that has mended', async () => {
  const direct = await openDispatcher({ NOTIFY_CONCURRENCY: '8', NOTIFY_MAX_ATTEMPTS: '1' });
  await flood(direct, 60);
  await hangAll(direct);
  const ids = await flood(direct, 60);
  const started = await direct.run();
  expect([started.length > 0, started.length < 50]).toEqual([true, true]);
  expect(await flood(direct, 1, { prefix: 'well' })).toEqual(await direct.run());

  await deliver(direct, [started[0]], false);
  expect(await direct.run()).toHaveLength(1);
  expect([await direct.accept(`c${ids.indexOf(started[0])}`)]).toEqual(await direct.run());
});

test('tenants take turns in the pool, however many channels each has waiting', async () => {
  const direct = await openDispatcher({ NOTIFY_CONCURRENCY: '2', NOTIFY_MAX_ATTEMPTS: '1' });
  await flood(direct, 30, { tenant: 'big' });
  await flood(direct, 3, { tenant: 'small' });
  await hangAll(direct);
  await flood(direct, 30, { tenant: 'big' });
  await direct.run();
  const small = await flood(direct, 3, { tenant: 'small' });
  const turns = await direct.run();
  for (let count = 0; count < 8; count++) {
    await direct.answer([...direct.inFlight][0], RETRY, { isSlow: true });
    turns.push(...(await direct.run()));
  }
  expect(turns).toEqual(expect.arrayContaining(small));
  expect(turns.length).toBeGreaterThanOrEqual(8);
});

test("a tenant's alert does not wait for all its every-run events on other channels", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '1' });
  await flood(direct, 20, { tenant: 'acme', type: 'job.run.failed' });
  let started = await direct.run();
  const [alert] = await flood(direct, 1, { tenant: 'acme', prefix: 'alerts' });
  await direct.run();
  const order: string[] = [];
  while (order.length < 3) {
    await deliver(direct, started, false);
    order.push(...(started = await direct.run()));
  }
  expect(order).toContain(alert);
});

test.each([
  ['acme', 'job.failed'],
  ['acme', 'job.run.failed'],
  [undefined, 'job.failed'],
] as const)("a bystander does not wait behind the flood of %s's %s", async (tenant, type) => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '1000' });
  await flood(direct, 200, { tenant, type });
  const refused = Array.from({ length: 100 }, () => ({
    tenant,
    event: sampleEvent(),
    channels: ['unknown'],
  }));
  await direct.notifier.enqueue(refused);
  const [bystander] = await flood(direct, 1, { tenant: 'beta', type: 'job.run.failed' });
  expect((await direct.run()).slice(0, 65)).toContain(bystander);
});

test("an alert for a channel that has lately worked goes ahead of its own tenant's flood", async () => {
  const direct = await openDispatcher();
  await flood(direct, 1, { prefix: 'working' });
  await answerAll(direct);
  await flood(direct, 200);
  const [alert] = await flood(direct, 1, { prefix: 'working' });
  expect((await direct.run()).slice(0, 100)).toContain(alert);
});

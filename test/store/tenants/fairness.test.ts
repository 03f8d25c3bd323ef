import { expect, test } from '@jest/globals';
import type { EventType } from '../../../src/contract/event.js';
import { DELIVERED, REFUSED, RETRY, useGate, type DirectGate } from '../../dispatch/direct.js';
import { hold, send, settled } from '../../dispatch/support.js';
import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import { useWorld } from '../../support/world.js';

const [openGate, createWorld] = [useGate(), useWorld()];

interface Flood {
  tenant?: string;
  /** Otherwise each channel has its own. */
  host?: string;
  type?: EventType;
  prefix?: string;
}

/** One delivery for each of so many channels. */
async function flood(direct: DirectGate, count: number, { tenant, host, type, prefix = 'c' }: Flood = {}) {
  const messages = Array.from({ length: count }, (_, number) => {
    const id = `${prefix}${number}`;
    const url = `https://${host ?? `${id}-${tenant ?? 'none'}`}.example.com/${id}`;
    const event = sampleEvent({ type, job: { id: number } });
    return { tenant, event, channels: [{ id, type: 'webhook', url }] };
  });
  return (await direct.notifier.enqueue(messages)).map(({ delivery_id }) => delivery_id!);
}

async function answerAll(direct: DirectGate, ids: string[], isSlow: boolean) {
  for (const id of ids) await direct.answer(id, DELIVERED, { isSlow });
}

test("a tenant is held to its limit and by nothing else, and its own limit overrides the setting's", async () => {
  const direct = await openGate({ NOTIFY_TENANT_CONCURRENCY: '5' });
  await flood(direct, 40, { tenant: 'acme' });
  const started = await direct.run();
  expect(started).toHaveLength(5);
  expect([await flood(direct, 5, { tenant: 'beta' }), await flood(direct, 20)].flat()).toEqual(
    await direct.run(),
  );

  await answerAll(direct, started.slice(0, 2), true);
  expect(await direct.run()).toHaveLength(2);
  await direct.notifier.tenants.update('acme', { concurrency: 12 });
  await direct.upkeep();
  expect(await direct.run()).toHaveLength(7);
  expect(await direct.notifier.tenants.update('acme', { concurrency: null })).toEqual({
    id: 'acme',
    status: 'active',
    channels: 40,
    pending: 38,
    concurrency: null,
  });
  await answerAll(direct, started.slice(2), false);
  expect(await direct.run()).toEqual([]);
});

test("the slots of a killed worker's attempts come back to their tenant", async () => {
  const direct = await openGate({ NOTIFY_TENANT_CONCURRENCY: '2' });
  await flood(direct, 4, { tenant: 'acme' });
  for (const id of await direct.run()) direct.kill(id);
  direct.pass(15_100);
  await direct.upkeep();
  expect(await direct.run()).toHaveLength(2);
});

test('a host starts with 8 slots, has a quarter of the fleet besides while it is slow, and no limit once it is quick', async () => {
  const direct = await openGate({ NOTIFY_CONCURRENCY: '64' });
  const all = await flood(direct, 100, { host: 'one' });
  let started = await direct.run();
  expect(started).toHaveLength(8);
  await answerAll(direct, started, true);
  started = await direct.run();
  direct.pass(2100);
  await direct.upkeep();
  started.push(...(await direct.run()));
  expect(started).toHaveLength(8 + 16);
  const waiting = all.slice(8 + 24);
  for (const id of started.splice(8)) {
    await answerAll(direct, [id], true);
    started.push(waiting.shift());
    // The next in line, and no other is woken in vain.
    expect([(await direct.step())?.id, await direct.step()]).toEqual([started.at(-1), undefined]);
  }
  await answerAll(direct, started.slice(8, 15), false);
  expect(await direct.run()).toHaveLength(7);
  await answerAll(direct, started.slice(15, 16), false);
  expect(await direct.run()).toHaveLength(waiting.length - 7);
});

test("a quick refusal does not lift a host's limit", async () => {
  const direct = await openGate();
  await flood(direct, 30, { host: 'one' });
  await direct.answer((await direct.run())[0], REFUSED);
  expect(await direct.run()).toHaveLength(1);
});

test("channels that wait for a host keep none of their tenant's slots from its others", async () => {
  const direct = await openGate({ NOTIFY_TENANT_CONCURRENCY: '4' });
  await flood(direct, 8, { host: 'shared' });
  const own = await flood(direct, 4, { tenant: 'acme' });
  await direct.run();
  await flood(direct, 10, { tenant: 'acme', host: 'shared', prefix: 'shared' });
  await direct.run();
  await answerAll(direct, own, false);
  await direct.run();
  expect(await flood(direct, 1, { tenant: 'acme', prefix: 'idle' })).toEqual(await direct.run());
});

test("a suspended tenant's backlog fails behind other tenants' work", async () => {
  const direct = await openGate({ NOTIFY_TENANT_CONCURRENCY: '1' });
  await flood(direct, 20, { tenant: 'acme' });
  await direct.run();
  await direct.notifier.tenants.suspend('acme');
  await direct.upkeep();
  await direct.step();
  const [bystander] = await flood(direct, 1, { tenant: 'beta', type: 'job.run.failed' });
  expect((await direct.step())?.id).toBe(bystander);
});

test('as a backlog shrinks, what is new does not overtake the rest of it', async () => {
  const direct = await openGate();
  const ids = await flood(direct, 40, { type: 'job.run.failed' });
  const sent: string[] = [];
  while (sent.length < ids.length) {
    sent.push((await direct.step())!.id);
    await direct.answer(sent.at(-1), DELIVERED);
    if (sent.length === 30) ids.push(...(await flood(direct, 5, { type: 'job.run.failed' })));
  }
  expect(sent).toEqual(ids);
});

test('receivers that succeed slowly share half of the fleet with the failing ones, and stay active', async () => {
  const direct = await openGate({ NOTIFY_CONCURRENCY: '8' });
  await flood(direct, 10);
  await answerAll(direct, await direct.run(), true);
  expect((await direct.notifier.channels.list({ status: 'active' })).items).toHaveLength(10);
  await flood(direct, 10);
  const started = await direct.run();
  expect(started).toHaveLength(4);
  expect(await flood(direct, 1, { prefix: 'well' })).toEqual(await direct.run());

  // One quick answer takes a channel out of the pool.
  await answerAll(direct, started.slice(0, 1), false);
  expect(await direct.run()).toHaveLength(1);
  expect(await flood(direct, 1)).toEqual(await direct.run());
});

test('tenants take turns in the pool, however many channels each has waiting', async () => {
  const direct = await openGate({ NOTIFY_CONCURRENCY: '2', NOTIFY_MAX_ATTEMPTS: '1' });
  const floodAll = async () => [
    await flood(direct, 20, { tenant: 'big' }),
    await flood(direct, 3, { tenant: 'small' }),
  ];
  await floodAll();
  for (const id of await direct.run()) await direct.answer(id, RETRY);
  const [, small] = await floodAll();
  const turns: string[] = [];
  while (turns.length < 23) {
    const started = await direct.run();
    expect(started).toHaveLength(1);
    await direct.answer(started[0], RETRY);
    turns.push(small.includes(started[0]) ? 's' : 'b');
  }
  expect(turns.join('')).toMatch(/^b{2,3}sbsbsb+$/);
});

test("a tenant's alert does not wait for all its every-run events on other channels", async () => {
  const direct = await openGate({ NOTIFY_TENANT_CONCURRENCY: '1' });
  await flood(direct, 20, { tenant: 'acme', type: 'job.run.failed' });
  let started = await direct.run();
  const [alert] = await flood(direct, 1, { tenant: 'acme', prefix: 'alerts' });
  await direct.run();
  const order: string[] = [];
  while (order.length < 3) {
    await answerAll(direct, started, false);
    order.push(...(started = await direct.run()));
  }
  expect(order).toContain(alert);
});

test.each([
  ['acme', 'job.failed'],
  ['acme', 'job.run.failed'],
  [undefined, 'job.failed'],
] as const)("in the queue, a bystander does not wait behind the flood of %s's %s", async (tenant, type) => {
  const direct = await openGate();
  await flood(direct, 300, { tenant, type });
  const refused = Array.from({ length: 100 }, () => ({
    tenant,
    event: sampleEvent(),
    channels: ['unknown'],
  }));
  await direct.notifier.enqueue(refused);
  const [bystander] = await flood(direct, 1, { tenant: 'beta', type: 'job.run.failed' });
  let ahead = 0;
  while ((await direct.take()).id !== bystander) ahead++;
  expect(ahead).toBeLessThanOrEqual(64);
});

test("a few alerts for channels that have lately worked go ahead of their own tenant's flood", async () => {
  const direct = await openGate();
  await flood(direct, 15, { prefix: 'working' });
  await answerAll(direct, await direct.run(), false);
  await flood(direct, 200);
  const alerts = await flood(direct, 15, { prefix: 'working' });
  const taken: string[] = [];
  while (taken.length < 100) taken.push((await direct.take()).id!);
  expect(taken.filter((id) => alerts.includes(id))).toEqual(alerts.slice(0, 10));
});

test('a refused alert at the back of the queue does not hold up the next one of its job', async () => {
  const direct = await openGate();
  const refused = await direct.accept('late', 'job.failed');
  await flood(direct, 20, { type: 'job.run.failed' });
  const next = await direct.accept(
    { id: 'late', type: 'webhook', url: 'https://example.com/' },
    'job.failed',
  );
  const steps = [await direct.step(), await direct.step(), await direct.step()];
  expect(steps.map(({ id, answer }) => [id, answer.verdict])).toEqual([
    [next, 'wait'],
    [refused, 'refuse'],
    [next, 'go'],
  ]);
});

test('a worker counts an answer that takes over a second as slow', async () => {
  const world = await createWorld({ NOTIFY_CONCURRENCY: '4', NOTIFY_TIMEOUT_MS: '50000' });
  await world.startWorker();
  const held = hold(world, '/slow');
  await send(world, world.webhook('slow'), 6);
  await waitFor('a second to pass', () => Date.now() - world.receiver.requests[0]?.at > 1000);
  held.release();
  await settled(world, 2, held);
  expect((await world.finished((await send(world, world.webhook('well')))[0])).state).toBe('delivered');
});

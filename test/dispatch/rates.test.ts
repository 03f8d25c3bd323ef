import { expect, test } from '@jest/globals';
import { sampleEvent } from '../support/events.js';
import { leftovers } from '../support/stored.js';
import { DELIVERED, discord, GONE, useDispatcher, webhook, type DirectDispatcher } from './direct.js';
import { answerAll } from './steps.js';

const openDispatcher = useDispatcher();

const chatOf = (bot: number) => (id: number) => ({
  id,
  type: 'telegram',
  bot_token: `${bot}:token`,
  chat_id: id,
});

async function send(
  direct: DirectDispatcher,
  from: number,
  count: number,
  channelOf = discord,
  tenant?: string,
) {
  const messages = Array.from({ length: count }, (_, index) => ({
    tenant,
    event: sampleEvent(),
    channels: [channelOf(from + index)],
  }));
  return (await direct.notifier.enqueue(messages)).map(({ delivery_id }) => delivery_id!);
}

test('a slot of the rate comes back a second after its request has ended, and each bot has its own', async () => {
  const direct = await openDispatcher();
  await send(direct, 1, 110);
  for (const bot of [1, 2]) await send(direct, 1000 * bot, 40, chatOf(bot));
  expect(await answerAll(direct)).toHaveLength(50 + 30 + 30);
  direct.pass(900);
  expect(await answerAll(direct)).toHaveLength(0);
  direct.pass(150);
  expect(await answerAll(direct)).toHaveLength(50 + 10 + 10);
  direct.pass(1050);
  expect(await answerAll(direct)).toHaveLength(10);
});

test("a tenant does not wait for the whole of another's backlog at a provider", async () => {
  const direct = await openDispatcher();
  await send(direct, 1, 200, discord, 'big');
  await answerAll(direct);
  const small = await send(direct, 1, 3, (id) => discord(1000 + id), 'small');
  await answerAll(direct);
  direct.pass(1050);
  expect(await answerAll(direct)).toEqual(expect.arrayContaining(small));
});

test("a channel gets through although its tenant's slots and its provider's rate are never free together", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '2' });
  await send(direct, 1, 300);
  const own = new Set<string>();
  while (own.size < 20) own.add(await direct.accept(webhook('busy'), 'job.run.failed', 7, 'acme'));
  const answer = async (isOwn: boolean) => {
    for (const id of [...direct.inFlight]) if (own.has(id) === isOwn) await direct.answer(id, DELIVERED);
  };
  while ((await direct.run()).length > 0);
  const [wanted] = await send(direct, 1000, 1, discord, 'acme');
  for (let second = 0; second < 4 && !direct.inFlight.has(wanted); second++) {
    for (const isOwn of [false, true]) {
      await answer(isOwn);
      await direct.run();
      direct.pass(isOwn ? 1000 : 100);
    }
    await direct.run();
    expect([...direct.inFlight].filter((id) => own.has(id) || id === wanted).length).toBeLessThanOrEqual(2);
  }
  expect(direct.inFlight).toContain(wanted);
  for (const isOwn of [false, true]) await answer(isOwn);
  for (let second = 0; second < 12; second++) await answerAll(direct).then(() => direct.pass(1050));
  expect(await leftovers(direct.client)).toEqual([]);
});

test('after 1,000 invalid requests they slow to less than brings a ban, and a webhook that has worked goes first', async () => {
  const direct = await openDispatcher();
  await send(direct, 5000, 1);
  await answerAll(direct);
  await send(direct, 1, 1000);
  for (let count = 0; count < 1000; count += (await answerAll(direct, () => GONE)).length) direct.pass(1050);
  direct.pass(2100);
  const messages = Array.from({ length: 250 }, (_, id) => ({
    tenant: `tenant ${id}`,
    event: sampleEvent(),
    channels: [discord(2000 + id)],
  }));
  await direct.notifier.enqueue(messages);
  expect((await answerAll(direct, () => GONE)).length).toBeLessThanOrEqual(50);
  const [working] = await send(direct, 5000, 1);
  const started: string[] = [];
  for (let tenths = 0; tenths < 60; tenths++) {
    direct.pass(100);
    started.push(...(await answerAll(direct, (id) => (id === working ? DELIVERED : GONE))));
  }
  expect(started.slice(0, 2)).toContain(working);
  // Six tenths of the rate that brings the ban is ten a second.
  expect(started.length).toBeGreaterThan(40);
  expect(started.length).toBeLessThanOrEqual(61);

  for (const waitMs of [600_000, 1100]) {
    direct.pass(waitMs);
    expect(await answerAll(direct, () => GONE)).toHaveLength(50);
  }
});

const topicOn = (server: string, token?: string) => (id: number) => ({
  id,
  type: 'ntfy',
  url: `https://${server}/topic-${id}`,
  token,
});
const withToken = topicOn('ntfy.sh', 'tk_any');

/** As `answerAll`, with a failed login for all but the `good`. */
const logIn = (direct: DirectDispatcher, good: string[] = []) =>
  answerAll(direct, (id) => (good.includes(id) ? DELIVERED : GONE));

test('a bucket gives its burst and then one at each refill, by server, and tenants take turns', async () => {
  const direct = await openDispatcher();
  await send(direct, 1, 80, topicOn('ntfy.example.org'), 'big');
  await send(direct, 100, 5, topicOn('ntfy.example.com'), 'big');
  expect(await answerAll(direct)).toHaveLength(55 + 5);
  const [small] = await send(direct, 200, 1, topicOn('NTFY.example.org.'), 'small');
  direct.pass(4500);
  expect(await answerAll(direct)).toEqual([]);
  const started: string[][] = [];
  for (let refills = 0; refills < 5; refills++) {
    direct.pass(5010);
    started.push(await answerAll(direct));
  }
  expect(started.map(({ length }) => length)).toEqual([1, 1, 1, 1, 1]);
  expect(started.slice(0, 3).flat()).toContain(small);
});

const hookOn = (server: string, headers?: object) => (id: number) => ({
  id,
  type: 'webhook',
  url: `https://${server}/topic-${id}?title=Job`,
  headers,
});

test("a webhook to a provider shares that provider's limits, until it is given another URL", async () => {
  const direct = await openDispatcher();
  await send(direct, 1, 30, topicOn('ntfy.sh'));
  await send(direct, 100, 30, hookOn('NTFY.sh.'));
  expect(await answerAll(direct)).toHaveLength(55);
  const [moved] = await send(direct, 100, 1, hookOn('example.com'));
  expect(await answerAll(direct)).toContain(moved);
});

test("a webhook's bad tokens count among the failed logins", async () => {
  const direct = await openDispatcher();
  await send(direct, 1, 40, hookOn('ntfy.sh', { Authorization: 'Bearer tk_any' }));
  expect(await logIn(direct)).toHaveLength(18);
});

test("one tenant cannot spend ntfy.sh's day, on however many topics, and all that it sends is told", async () => {
  const direct = await openDispatcher();
  const ids: string[] = [];
  let messages = 0;
  for (let minutes = 0; minutes < 24 * 60; minutes += 10) {
    ids.push(...(await send(direct, 1, 3, topicOn('ntfy.sh'), 'flapping')));
    messages += (await answerAll(direct)).length;
    if (minutes === 50) expect(messages).toBe(ids.length);
    direct.pass(600_000);
  }
  expect(messages).toBeLessThanOrEqual(92);
  await answerAll(direct);
  await send(direct, 10, 1, hookOn('ntfy.sh'), 'flapping');
  const unhindered = [
    ...(await send(direct, 100, 5, topicOn('ntfy.sh'), 'other')),
    ...(await send(direct, 200, 25, topicOn('ntfy.sh'))),
    ...(await send(direct, 300, 25, topicOn('ntfy.example.com'), 'flapping')),
    ...(await send(direct, 400, 1, hookOn('ntfy.sh', { Authorization: 'Bearer tk_paid' }), 'flapping')),
  ];
  expect((await answerAll(direct)).sort()).toEqual(unhindered);
  for (let refills = 0; refills < 4; refills++) {
    direct.pass(1_200_000);
    await answerAll(direct);
  }
  expect((await direct.notifier.deliveries.list({ state: 'pending' })).items).toEqual([]);
  expect((await direct.notifier.deliveries.list({ state: 'failed' })).items).toEqual([]);
});

test("a tenant's every-run events leave half of its ration for its alerts, on any topic", async () => {
  const direct = await openDispatcher();
  const topic = topicOn('ntfy.sh');
  let messages = 0;
  for (let minutes = 0; minutes < 120; minutes += 4) {
    await direct.accept(topic(1), 'job.run.succeeded', 1, 'acme');
    messages += (await answerAll(direct)).length;
    direct.pass(240_000);
  }
  expect(messages).toBeLessThanOrEqual(10 + 3);
  await answerAll(direct);
  direct.pass(2000);
  const alerts = await send(direct, 1, 10, topic, 'acme');
  await answerAll(direct);
  for (const id of alerts) expect((await direct.notifier.deliveries.get(id)).state).toBe('delivered');
  for (let refills = 0; refills < 4; refills++) {
    direct.pass(2_400_000);
    await answerAll(direct);
  }
  expect((await direct.notifier.deliveries.list({ state: 'pending' })).items).toEqual([]);
});

test('a ration holds for topics that all send at once, and a failure uses none of it', async () => {
  const direct = await openDispatcher();
  await send(direct, 1, 10, topicOn('ntfy.sh'), 'acme');
  await answerAll(direct, () => GONE);
  await send(direct, 100, 30, topicOn('ntfy.sh'), 'acme');
  expect(await answerAll(direct)).toHaveLength(20);
});

test("a tenant's bad tokens use only part of the failed logins, and hold up nobody else's first message", async () => {
  const direct = await openDispatcher();
  await send(direct, 1, 40, withToken, 'careless');
  const { length: failures } = await logIn(direct);
  expect([failures > 0, failures <= 10]).toEqual([true, true]);
  const good = await send(direct, 100, 20, withToken, 'other');
  expect((await logIn(direct, good)).sort()).toEqual(good);
  direct.pass(30_000);
  expect(await logIn(direct)).toEqual([]);
  direct.pass(600_000);
  expect(await logIn(direct)).not.toEqual([]);
});

test('however many tokens are bad or revoked, the server never locks us out, and what works goes on', async () => {
  const direct = await openDispatcher();
  const tenants = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const [index, tenant] of tenants.entries()) await send(direct, 10 * index, 5, withToken, tenant);
  await send(direct, 500, 1, withToken, 'careful');
  await answerAll(direct);
  direct.pass(300_000);

  for (const [index, tenant] of tenants.entries()) await send(direct, 100 + 10 * index, 6, withToken, tenant);
  let failures = (await logIn(direct)).length;
  const good = [
    ...(await send(direct, 500, 1, withToken, 'careful')),
    ...(await send(direct, 501, 1, topicOn('ntfy.sh'), 'a')),
  ];
  expect((await logIn(direct, good)).sort()).toEqual(good);

  for (const [index, tenant] of tenants.entries()) await send(direct, 10 * index, 5, withToken, tenant);
  for (let minutes = 0; minutes <= 10; minutes++) {
    failures += (await logIn(direct)).length;
    expect(failures).toBeLessThan(30 + minutes);
    direct.pass(60_000);
  }
  expect(failures).toBeGreaterThan(30);
});

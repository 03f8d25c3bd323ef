import { expect, test } from '@jest/globals';
import type { Outcome } from '../../src/providers/provider.js';
import { sampleEvent } from '../support/events.js';
import { DELIVERED, GONE, RETRY, useGate, type DirectGate } from './direct.js';

const openGate = useGate();

const discord = (id: number) => ({
  id,
  type: 'discord',
  url: `https://discord.com/api/webhooks/${id}/token`,
});
const chatOf = (bot: number) => (id: number) => ({
  id,
  type: 'telegram',
  bot_token: `${bot}:token`,
  chat_id: id,
});

async function send(direct: DirectGate, from: number, count: number, channelOf = discord, tenant?: string) {
  const messages = Array.from({ length: count }, (_, index) => ({
    tenant,
    event: sampleEvent(),
    channels: [channelOf(from + index)],
  }));
  return (await direct.notifier.enqueue(messages)).map(({ delivery_id }) => delivery_id!);
}

/** Answers all that can start without time passing, and gives those. */
async function answerAll(direct: DirectGate, outcomeOf: (id: string) => Outcome = () => DELIVERED) {
  const all: string[] = [];
  for (let started; (started = await direct.run()).length > 0; all.push(...started))
    for (const id of started)
      await direct.answer(id, outcomeOf(id), { invalidFor: outcomeOf(id) === GONE ? 'discord' : undefined });
  return all;
}

test('a slot of the rate comes back a second after its request has ended, with no sweep, and each bot has its own', async () => {
  const direct = await openGate();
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
  const direct = await openGate();
  await send(direct, 1, 200, discord, 'big');
  await answerAll(direct);
  const small = await send(direct, 1, 3, (id) => discord(1000 + id), 'small');
  await answerAll(direct);
  direct.pass(1050);
  expect(await answerAll(direct)).toEqual(expect.arrayContaining(small));
});

test('a global 429 pauses every webhook', async () => {
  const direct = await openGate();
  await send(direct, 1, 1);
  await answerAll(direct, () => ({ ...RETRY, pauseMs: 3000, pausesProvider: true }));
  await send(direct, 2, 5);
  direct.pass(2900);
  expect(await answerAll(direct)).toEqual([]);
  direct.pass(200);
  expect(await answerAll(direct)).toHaveLength(5);
});

test('past a tenth of the ban, invalid requests slow to ten a second, and a channel that has worked goes first', async () => {
  const direct = await openGate();
  await send(direct, 5000, 1);
  await answerAll(direct);
  const earlier = Array.from({ length: 1000 }, (_, index) => [Date.now(), `earlier ${index}`]);
  await direct.client.zadd('{cronengine}:gate:invalid:discord', ...earlier.flat());
  direct.pass(2100);
  for (let tenant = 1; tenant <= 250; tenant++) await send(direct, tenant, 1, discord, `tenant ${tenant}`);
  expect(await answerAll(direct, () => GONE)).toHaveLength(50);
  const [working] = await send(direct, 5000, 1);
  const started: string[] = [];
  for (let tenths = 0; tenths < 60; tenths++) {
    direct.pass(100);
    started.push(...(await answerAll(direct, (id) => (id === working ? DELIVERED : GONE))));
  }
  expect(started.slice(0, 2)).toContain(working);
  expect(started.length).toBeGreaterThan(45);
  expect(started.length).toBeLessThan(56);

  direct.pass(600_000);
  await direct.upkeep();
  expect(await answerAll(direct, () => GONE)).toHaveLength(50);
  direct.pass(1100);
  expect(await answerAll(direct, () => GONE)).toHaveLength(50);
});

test.each([
  ['goes first from the first invalid requests', GONE],
  ['otherwise takes its turn', DELIVERED],
])('a channel that has worked %s', async (_, outcome) => {
  const direct = await openGate();
  await send(direct, 5000, 1);
  await answerAll(direct);
  direct.pass(2100);
  for (let tenant = 1; tenant <= 200; tenant++) await send(direct, tenant, 1, discord, `tenant ${tenant}`);
  await answerAll(direct, () => outcome);
  direct.pass(1050);
  await answerAll(direct, () => outcome);
  const [working] = await send(direct, 5000, 1);
  await answerAll(direct);
  direct.pass(1050);
  expect((await answerAll(direct)).includes(working)).toBe(outcome === GONE);
});

const topicOn = (server: string, token?: string) => (id: number) => ({
  id,
  type: 'ntfy',
  url: `https://${server}/topic-${id}`,
  token,
});
const withToken = topicOn('ntfy.sh', 'tk_any');

/** As `answerAll`, with a failed login for all but the `good`. */
async function logIn(direct: DirectGate, good: string[] = []) {
  const all: string[] = [];
  for (let started; (started = await direct.run()).length > 0; all.push(...started))
    for (const id of started)
      await (good.includes(id)
        ? direct.answer(id, DELIVERED)
        : direct.answer(id, GONE, { invalidFor: 'ntfy' }));
  return all;
}

test('a bucket gives its burst and then one at each refill, by server, and tenants take turns', async () => {
  const direct = await openGate();
  await send(direct, 1, 80, topicOn('ntfy.sh'), 'big');
  await send(direct, 100, 5, topicOn('ntfy.example.com'), 'big');
  expect(await answerAll(direct)).toHaveLength(55 + 5);
  const [small] = await send(direct, 200, 1, topicOn('NTFY.sh.'), 'small');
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

test('slots that rest for long outlast the lease of a later request', async () => {
  const direct = await openGate();
  await send(direct, 1, 20, withToken, 'careless');
  await logIn(direct);
  const [key] = await direct.client.keys('*:unproven-leases');
  const before = await direct.client.pttl(key);
  await send(direct, 100, 1, withToken, 'other');
  expect(await answerAll(direct)).toHaveLength(1);
  expect(await direct.client.pttl(key)).toBeGreaterThan(before - 60_000);
});

test("a tenant's bad tokens hold up nobody else's first message", async () => {
  const direct = await openGate();
  await send(direct, 1, 40, withToken, 'careless');
  expect(await logIn(direct)).toHaveLength(6);
  const good = await send(direct, 100, 20, withToken, 'other');
  expect((await logIn(direct, good)).sort()).toEqual(good);
  direct.pass(201_000);
  expect(await logIn(direct)).toHaveLength(1);
});

test('however many tokens are bad or revoked, the server never locks us out, and what works goes on', async () => {
  const direct = await openGate();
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

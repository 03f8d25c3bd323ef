import { afterAll, afterEach, beforeAll, beforeEach, expect, jest, test } from '@jest/globals';
import { Agent, request } from 'undici';
import { createCertificate, type Certificate } from '../../support/certificates.js';
import { sampleEvent } from '../../support/events.js';
import { createBan } from '../../support/stand-ins/ban.js';
import { startDiscord, startTelegram, type StandIn } from '../../support/stand-ins/index.js';
import { ORIGIN, schemaOf } from './channels.js';

const started: StandIn[] = [];
let certificate: Certificate;
let dispatcher: Agent;
let now: number;

beforeAll(async () => {
  certificate = await createCertificate();
  dispatcher = new Agent({ connect: { ca: certificate.cert } });
});
// The clock moves only when a test moves it, so a slow machine cannot spread requests out.
beforeEach(() => {
  now = Date.now();
  jest.spyOn(Date, 'now').mockImplementation(() => now);
});
afterEach(() => void jest.restoreAllMocks());
afterAll(() => Promise.all([dispatcher.destroy(), ...started.map((standIn) => standIn.stop())]));

/** Sends each request to a new channel, unless `changes` say otherwise. */
async function send(standIn: StandIn, times: number, changes = {}) {
  if (!started.includes(standIn)) started.push(standIn);
  const outcomes = [];
  while (outcomes.length < times) {
    const { type, ...fields } = { ...standIn.createChannel().definition, ...changes };
    const sender = schemaOf(type).parse(fields);
    const { url, headers, body } = sender.render(sampleEvent(), 0, ORIGIN);
    const response = await request(`https://127.0.0.1:${standIn.port}${url.pathname}${url.search}`, {
      dispatcher,
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body,
    });
    const answer = { status: response.statusCode, headers: response.headers, isCut: false };
    outcomes.push(sender.interpret({ ...answer, body: await response.body.text() }, 0));
  }
  return outcomes;
}

test('Discord takes 50 requests in any second, over all its webhooks', async () => {
  const discord = await startDiscord(certificate);
  await send(discord, 20);
  now += 600;
  await send(discord, 30);
  expect(await send(discord, 1)).toMatchObject([{ kind: 'retry', pauseMs: 400, pausesProvider: true }]);
  now += 400;
  expect((await send(discord, 20)).map(({ kind }) => kind)).toEqual([
    ...Array(19).fill('delivered'),
    'retry',
  ]);
  expect([discord.accepted.length, discord.mostInOneSecond(), discord.invalidRequests()]).toEqual([
    69, 51, 2,
  ]);
});

test('Telegram takes 30 requests in any second from each bot', async () => {
  const telegram = await startTelegram(certificate);
  const bot = { bot_token: '1:shared' };
  expect((await send(telegram, 31, bot)).slice(29)).toMatchObject([
    { kind: 'delivered' },
    { kind: 'retry', pauseMs: 1000 },
  ]);
  expect(await send(telegram, 1)).toEqual([{ kind: 'delivered' }]);
  now += 1000;
  expect(await send(telegram, 1, bot)).toEqual([{ kind: 'delivered' }]);
  expect(telegram.mostInOneSecond()).toBe(31);
});

test('Discord bans every webhook after too many calls to a dead one', async () => {
  const discord = await startDiscord(certificate, { banAt: 3 });
  const { definition, target } = discord.createChannel();
  discord.script(target, discord.answers.gone, Infinity);
  await send(discord, 2, definition);
  expect(discord.hasBanned()).toBe(false);
  await send(discord, 1, definition);
  expect(await send(discord, 1)).toMatchObject([{ kind: 'retry', pauseMs: 3_600_000, pausesProvider: true }]);
  expect([discord.invalidRequests(), discord.hasBanned()]).toEqual([3, true]);
});

test('the ban comes at 10,000 invalid requests within ten minutes', () => {
  const ban = createBan({ status: 429 });
  for (const status of [200, 400, 401, 403, 404, 429, 500]) ban.observe({ status }, 0);
  ban.observe({ status: 429, headers: { 'x-ratelimit-scope': 'shared' } }, 0);
  expect(ban.invalidRequests(599_999)).toBe(4);
  for (let sent = 0; sent < 9999; sent++) ban.observe({ status: 404 }, 600_000);
  expect(ban.hasBanned()).toBe(false);
  ban.observe({ status: 404 }, 600_001);
  expect(ban.hasBanned()).toBe(true);
});

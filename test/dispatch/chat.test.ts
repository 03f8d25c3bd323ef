import { describe, expect, test } from '@jest/globals';
import { startDiscord, startSlack, startTelegram } from '../support/stand-ins/index.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { send, settled } from './support.js';

const createWorld = useWorld();

async function serve(world: World, standIn: { host: string; port: number; stop(): unknown }) {
  world.onEnd(standIn.stop);
  const options = { ports: { [standIn.host]: standIn.port } };
  await Promise.all([world.startWorker({}, options), world.startWorker({}, options)]);
}

test('two workers send a burst through two channels to one Slack webhook with no 429, an incident first', async () => {
  const world = await createWorld();
  const slack = await startSlack(world.certificate, { enforcesRate: true });
  await serve(world, slack);
  const { definition } = slack.createChannel();
  const receipts = (await Promise.all([1, 2].map((id) => send(world, { id, ...definition }, 5)))).flat();
  await waitFor('the first messages', () => slack.accepted.length >= 2);
  const [incident] = await send(world, 2, 1, 'job.failed');
  const sentBefore = slack.accepted.length;
  await world.drained(40_000);

  expect([slack.accepted.length, slack.refusals]).toEqual([11, []]);
  // One more may have been on its way already.
  const early = slack.accepted.slice(0, sentBefore + 2);
  expect(early.filter(({ text }) => text.includes(incident.event_id!))).toHaveLength(1);
  // Woken for its turn, not polling: far fewer starts than the seconds that the last ones waited.
  const starts = await Promise.all(
    receipts.map(({ delivery_id }) =>
      world.redis.client.hget(`{cronengine}:deliveries:${delivery_id}`, 'ats'),
    ),
  );
  expect(starts).not.toContain(null);
  expect(starts.reduce((sum, count) => sum + Number(count), 0)).toBeLessThanOrEqual(35);
  await waitFor('the pace to run out', async () => (await world.redis.client.keys('*:gate:*')).length === 0);
});

describe('a gone channel', () => {
  async function setUp() {
    const world = await createWorld();
    const slack = await startSlack(world.certificate);
    await serve(world, slack);
    const { definition, target } = slack.createChannel();
    slack.script(target, slack.answers.gone);
    const deliver = async (channel: object = definition) =>
      world.finished((await send(world, { id: 1, ...channel }))[0]);
    const { reason } = await deliver();
    expect(reason?.code).toBe('channel_gone');
    expect(await world.notifier.channels.get(1)).toMatchObject({ status: 'gone', reason });
    expect(await deliver()).toMatchObject({
      reason: { code: 'channel_gone', message: expect.stringContaining(reason!.message) },
      attempts: [],
    });
    expect(slack.requests).toHaveLength(1);
    return { world, slack, deliver };
  }

  test('heals at once with a passing test', async () => {
    const { world, deliver } = await setUp();
    expect((await world.notifier.channels.test(1)).state).toBe('delivered');
    expect((await deliver()).state).toBe('delivered');
  });

  test('heals at once with a changed definition', async () => {
    const { slack, deliver } = await setUp();
    expect((await deliver(slack.createChannel().definition)).state).toBe('delivered');
  });
});

test('a migrated Telegram group is sent to again at once, and the old definition does not undo that', async () => {
  const world = await createWorld({
    NOTIFY_MAX_ATTEMPTS: '1',
    NOTIFY_BACKOFF_BASE_MS: '600000',
    NOTIFY_BACKOFF_MAX_MS: '600000',
  });
  const telegram = await startTelegram(world.certificate);
  await serve(world, telegram);
  const { definition, target } = telegram.createChannel();
  telegram.script(target, telegram.answers.migrated(-1009876543210), Infinity);
  for (const attempts of [2, 1]) {
    const delivery = await world.finished((await send(world, { id: 1, ...definition }, 1, 'job.failed'))[0]);
    expect([delivery.state, delivery.attempts.length]).toEqual(['delivered', attempts]);
  }
  expect([telegram.requestsTo(target).length, telegram.acceptedBy('-1009876543210').length]).toEqual([1, 2]);
});

test("Discord's global limit pauses the provider", async () => {
  const world = await createWorld();
  const discord = await startDiscord(world.certificate);
  await serve(world, discord);
  const [limited, other] = [discord.createChannel(), discord.createChannel()];
  discord.script(limited.target, discord.answers.retry(600, { global: true }));
  await send(world, { id: 1, ...limited.definition });
  await settled(world, 0);
  await send(world, { id: 2, ...other.definition });
  await settled(world, 0);
  expect([discord.requestsTo(limited.target).length, discord.requestsTo(other.target).length]).toEqual([
    1, 0,
  ]);
});

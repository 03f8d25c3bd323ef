import { expect, test } from '@jest/globals';
import type { EventType } from '../../src/contract/event.js';
import type { Environment } from '../../src/base/settings.js';
import { LONG_BACKOFF } from '../dispatch/support.js';
import { report } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { startDiscord, startSlack, startTelegram } from '../support/stand-ins/index.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

const nameOf = (id: number) => `Nightly invoice sync, no. ${String(id).padStart(4, '0')}`;
const numbers = (count: number, from = 1) => Array.from({ length: count }, (_, index) => from + index);

async function serve(
  world: World,
  standIns: { host: string; port: number; stop(): unknown }[],
  more?: Environment,
) {
  for (const standIn of standIns) world.onEnd(standIn.stop);
  const options = { ports: Object.fromEntries(standIns.map(({ host, port }) => [host, port])) };
  await Promise.all([world.startWorker(more, options), world.startWorker(more, options)]);
}

const eventsTo = (channel: unknown, ids: number[], type: EventType = 'job.failed', tenant?: string) =>
  ids.map((id) => ({
    tenant,
    event: sampleEvent({ type, job: { id, name: nameOf(id) } }),
    channels: [channel],
  }));

const deliveriesOf = (world: World, receipts) =>
  Promise.all(receipts.map((receipt) => world.finished(receipt)));

test('150 failures, 110 recoveries and a new failure reach three chats in a few messages, with no 429', async () => {
  const world = await createWorld({ NOTIFY_DIGESTS: 'true' });
  const { certificate, notifier } = world;
  const standIns = await Promise.all([
    startSlack(certificate, { enforcesRate: true }),
    startDiscord(certificate),
    startTelegram(certificate),
  ]);
  await serve(world, standIns);
  const notify = standIns.map((standIn, id) => ({
    channel: { id, ...standIn.createChannel().definition, ...(id === 2 && { chat_id: '-1001234567890' }) },
  }));
  const reportAll = (ids: number[], runId: number, success: boolean) =>
    notifier.enqueue(
      ids.map((id) => {
        const message = report(runId, success, notify, id);
        const history_url = `https://cronengine.com/jobs/history?id=${id}`;
        return { ...message, job: { ...message.job, name: nameOf(id), history_url } };
      }),
    );
  await reportAll(numbers(150), 1, false);
  await waitFor('the first digests', () => standIns.every(({ accepted }) => accepted.length > 0));
  await reportAll(numbers(110), 2, true);
  await reportAll([151], 2, false);
  await world.drained(55_000);

  for (const [channel, { accepted, refusals, pings }] of standIns.entries()) {
    expect([accepted.length <= 20, refusals, pings]).toEqual([true, [], []]);
    const [text, links] = [accepted.map(({ text }) => text).join(), accepted.flatMap(({ links }) => links)];
    const stillFailing = numbers(41, 111);
    expect(stillFailing.filter((id) => text.split(nameOf(id)).length < 2)).toEqual([]);
    expect(links).toEqual(expect.arrayContaining(stillFailing.map((id) => expect.stringMatching(`=${id}$`))));

    const { items: all } = await notifier.deliveries.list({ channel, limit: 500 });
    expect(all.map(({ state, attempts }) => [state, attempts.length])).toEqual(
      Array(261).fill(['delivered', 1]),
    );
    expect(new Set(all.map(({ id, digest_id }) => digest_id ?? id)).size).toBe(accepted.length);
  }
  const { items } = await notifier.incidents.list({ limit: 500 });
  expect(items.map(({ channels }) => channels.filter(({ told }) => told).length)).toEqual(Array(41).fill(3));
}, 90_000);

test("five go one by one, six as one digest, and never with another channel's or tenant's", async () => {
  const world = await createWorld({ NOTIFY_DIGESTS: 'true' });
  const slack = await startSlack(world.certificate);
  const [few, shared, off] = [slack.createChannel(), slack.createChannel(), slack.createChannel()];
  const receipts = await world.notifier.enqueue([
    ...eventsTo({ id: 'few', ...few.definition }, numbers(5)),
    ...eventsTo({ id: 'off', ...off.definition, digest: false }, numbers(6)),
    ...eventsTo({ id: 'a', ...shared.definition }, numbers(6, 100), 'job.failed', 'acme'),
    ...eventsTo({ id: 'a', ...shared.definition }, numbers(6, 200), 'job.run.failed', 'beta'),
    ...eventsTo({ id: 'b', ...shared.definition }, numbers(6, 300), 'job.recovered', 'beta'),
  ]);
  await serve(world, [slack]);
  const ids = (await deliveriesOf(world, receipts)).map(({ digest_id }) => digest_id);
  expect(ids.slice(0, 11)).toEqual(Array(11).fill(null));
  expect(ids.slice(11)).toEqual([11, 17, 23].flatMap((first) => Array(6).fill(ids[first])));
  expect(new Set(ids).size).toBe(4);
  expect([few, off].map(({ target }) => slack.acceptedBy(target).length)).toEqual([5, 6]);
  const hundredsIn = ({ text }) => [...new Set(text.match(/no\. 0\d/g))].join();
  expect(slack.acceptedBy(shared.target).map(hundredsIn).sort()).toEqual(['no. 01', 'no. 02', 'no. 03']);

  await world.notifier.deliveries.replay(receipts.at(-1).delivery_id);
  expect(await world.finished(receipts.at(-1))).toMatchObject({ digest_id: null, attempts: [{}, {}] });
});

test('a digest that fails changes nothing for the others, and the next leaves out the job that is backing off', async () => {
  const world = await createWorld(LONG_BACKOFF);
  const slack = await startSlack(world.certificate);
  const { definition, target } = slack.createChannel();
  const channel = { id: 1, ...definition, digest: true };
  slack.script(target, slack.answers.outage);
  await world.context.queues.deliveries.pause();
  const [first, ...others] = await world.notifier.enqueue(eventsTo(channel, numbers(8)));
  await serve(world, [slack], { NOTIFY_CONCURRENCY: '1' });
  await world.context.queues.deliveries.resume();
  await waitFor('the digest', () => slack.accepted.length === 1);
  const { items } = await waitFor('the others', async () => {
    const page = await world.notifier.deliveries.list({ state: 'delivered' });
    return page.items.length === others.length && page;
  });
  expect(items.map(({ attempts }) => attempts.map(({ status }) => status))).toEqual(Array(7).fill([200]));
  const [left] = (await world.notifier.deliveries.list({ state: 'pending' })).items;
  expect(left).toMatchObject({ digest_id: null, attempts: [{ error: { code: 'http_status' } }] });
  expect(slack.accepted[0].text).not.toContain(left.event.job.name);
  expect([first, ...others].map(({ delivery_id }) => delivery_id)).toContain(left.id);
});

test("a provider that refuses one job's words is given the others, and that job fails alone", async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '1' });
  const slack = await startSlack(world.certificate);
  const { definition, target } = slack.createChannel();
  const taken: string[] = [];
  world.receiver.on(target, ({ body }, response) =>
    body.includes(nameOf(9)) ? 400 : taken.push(body) && response.end('ok'),
  );
  const receipts = await world.notifier.enqueue(
    eventsTo({ id: 1, ...definition, digest: true }, numbers(16)),
  );
  await serve(world, [{ ...slack, port: world.receiver.port }]);
  await world.drained(40_000);
  const failed = (await deliveriesOf(world, receipts)).filter(({ state }) => state === 'failed');
  expect(failed).toMatchObject([{ event: { job: { id: 9 } } }]);
  expect(numbers(16).filter((id) => !taken.join().includes(nameOf(id)))).toEqual([9]);
  expect(taken.length).toBeLessThan(12);
  expect((await world.notifier.channels.get(1)).status).toBe('active');
});

test('two workers keep 150 Discord webhooks to 50 requests a second, and 90 chats of one bot to 30', async () => {
  const world = await createWorld();
  const [discord, telegram] = await Promise.all([
    startDiscord(world.certificate),
    startTelegram(world.certificate),
  ]);
  await serve(world, [discord, telegram]);
  const { bot_token } = telegram.createChannel().definition;
  const channels = [
    ...numbers(150).map(() => discord.createChannel().definition),
    ...numbers(90).map(() => ({ ...telegram.createChannel().definition, bot_token })),
  ];
  await world.notifier.enqueue(
    channels.flatMap((channel, id) => eventsTo({ id, ...channel }, [id], 'job.failed', `t${id % 3}`)),
  );
  await world.drained(55_000);
  expect([discord, telegram].map(({ accepted, refusals }) => [accepted.length, refusals])).toEqual([
    [150, []],
    [90, []],
  ]);
  expect(discord.mostInOneSecond()).toBeLessThanOrEqual(50);
  expect(telegram.mostInOneSecond()).toBeLessThanOrEqual(30);
});

test("Discord's invalid answers are counted, and the count is a metric", async () => {
  const world = await createWorld();
  const discord = await startDiscord(world.certificate);
  world.onEnd(discord.stop);
  const worker = await world.startWorker({}, { ports: { [discord.host]: discord.port } });
  const channels = numbers(4).map(() => discord.createChannel());
  for (const { target } of channels.slice(1)) discord.script(target, discord.answers.gone);
  await world.notifier.enqueue(
    channels.flatMap(({ definition }, id) => eventsTo({ id, ...definition }, [id])),
  );
  await world.drained();
  expect(await (await fetch(`${worker.url}/metrics`)).text()).toContain(
    'invalid_requests{type="discord"} 3\n',
  );
});

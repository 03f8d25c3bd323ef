import { describe, expect, test } from '@jest/globals';
import { eventTypes } from '../../src/contract/event.js';
import { providers, typesThatPeopleRead } from '../../src/providers/registry.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { kits } from '../support/stand-ins/kits.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

const fieldsOf = ({ definition }: { definition: object }) =>
  Object.fromEntries(Object.entries(definition).filter(([name]) => name !== 'type'));

const codeOf = (type: string) => kits[type].refusalCode ?? 'http_status';

// All types at once, as most of its time is waiting.
test('every type retries an outage, and waits as long as it is told to', async () => {
  const world = await createWorld();
  const started = await Promise.all(
    [...providers.keys()].map(async (type) => ({ type, standIn: await kits[type].start(world.certificate) })),
  );
  for (const { standIn } of started) world.onEnd(standIn.stop);
  await world.startWorker(Object.assign({}, ...started.map(({ standIn }) => standIn.environment)), {
    ports: Object.fromEntries(started.map(({ standIn }) => [standIn.host, standIn.port])),
  });

  async function check({ type, standIn }: (typeof started)[number]) {
    const [down, limited] = [standIn.createChannel(), standIn.createChannel()];
    // Longer than the pace, which would hide a wait that is ignored.
    const seconds = Math.floor(providers.get(type)!.parse(fieldsOf(limited)).pace().intervalMs / 1000) + 1;
    standIn.script(down.target, standIn.answers.outage);
    standIn.script(limited.target, standIn.answers.retry?.(seconds) ?? standIn.answers.outage);
    const receipts = await world.notifier.enqueue({
      event: sampleEvent(),
      channels: [down, limited].map(({ definition }, index) => ({ id: `${type}-${index}`, ...definition })),
    });
    const retried = { state: 'delivered', attempts: [{ error: { code: codeOf(type) } }, { error: null }] };
    expect(await Promise.all(receipts.map((receipt) => world.finished(receipt)))).toMatchObject([
      retried,
      retried,
    ]);
    const [first, second] = standIn.requestsTo(limited.target);
    // SMTP cannot name a wait, so only the pace holds.
    return second.at - first.at >= (standIn.answers.retry ? seconds : seconds - 1) * 1000 ? [] : [type];
  }
  const tooEarly = await Promise.all(started.map(check));
  expect(tooEarly.flat()).toEqual([]);
});

describe.each([...providers.keys()])('a %s channel', (type) => {
  async function setUp() {
    const world = await createWorld();
    const standIn = await kits[type].start(world.certificate);
    world.onEnd(standIn.stop);
    await world.startWorker(standIn.environment, { ports: { [standIn.host]: standIn.port } });
    let count = 0;
    async function deliver(channel = standIn.createChannel(), event = sampleEvent()) {
      const [receipt] = await world.notifier.enqueue({
        event,
        channels: [{ id: ++count, ...channel.definition }],
      });
      return world.finished(receipt);
    }
    return { world, standIn, deliver };
  }

  test('delivers every event type', async () => {
    const { standIn, deliver } = await setUp();
    for (const eventType of eventTypes) {
      const event = sampleEvent({ type: eventType, job: { name: '<!channel> @everyone <b>' } });
      expect(await deliver(undefined, event)).toMatchObject({
        state: 'delivered',
        attempts: [{ error: null }],
      });
      expect(standIn.accepted.at(-1)?.text).toContain(event.id);
    }
    expect([standIn.accepted.length, standIn.refusals, standIn.pings]).toEqual([4, [], []]);
  });

  test('fails a bad message for good, and stays active', async () => {
    const { world, standIn, deliver } = await setUp();
    const channel = standIn.createChannel();
    standIn.script(channel.target, standIn.answers.badMessage);
    expect(await deliver(channel)).toMatchObject({
      state: 'failed',
      reason: { code: codeOf(type) },
      attempts: [{ status: standIn.answers.badMessage.status }],
    });
    expect((await world.notifier.channels.get(1)).status).toBe('active');
  });

  test('takes a test send or a confirmation, and says when its destination is dead', async () => {
    const { world, standIn } = await setUp();
    const { channels } = world.notifier;
    const [working, dead] = [standIn.createChannel(), standIn.createChannel()];
    standIn.script(dead.target, standIn.answers.gone);
    await channels.put({ id: 'working', ...working.definition });
    await channels.put({ id: 'dead', ...dead.definition });
    await channels.put({ id: 'new', ...standIn.createChannel().definition });
    const confirm_url = 'https://app.example/confirm/s3cretLink';
    const [confirmation, ...sent] = await Promise.all([
      channels.test('new', { confirm_url }).catch((error) => error),
      channels.test('working'),
      channels.test('dead'),
    ]);
    const isRead = typesThatPeopleRead.includes(type);
    expect(confirmation.state ?? confirmation.message).toMatch(isRead ? /^delivered/ : /cannot show a link/);
    expect(standIn.accepted.filter(({ links }) => links.includes(confirm_url))).toHaveLength(Number(isRead));
    expect(sent.map(({ state }) => state)).toEqual(['delivered', 'failed']);
    expect((await channels.get('dead')).status).toBe(kits[type].isNeverGone ? 'failing' : 'gone');
    expect(JSON.stringify([sent, await channels.list()])).not.toContain(dead.credential);
  });

  test('keeps its credential out of logs, Redis and listings, even when it is echoed', async () => {
    const { world, standIn, deliver } = await setUp();
    const channel = standIn.createChannel();
    const echo = `no such thing as ${channel.credential} here`;
    standIn.script(channel.target, {
      status: type === 'email' ? 552 : 400,
      body: type === 'slack' || type === 'email' ? echo : { ok: false, message: echo, description: echo },
    });
    expect((await deliver(channel)).attempts[0].response).toContain('no such thing as [hidden] here');
    // Another destination, which need not wait for the pace.
    const inline = standIn.createChannel();
    await world.inbox.add('message', {
      event: sampleEvent(),
      channels: [{ id: 'inline', ...inline.definition }],
    });
    await world.drained();
    const listed = JSON.stringify(await world.notifier.channels.list());
    const shown = [await dumpRedis(world.redis.client), ...world.logs, listed].join('\n');
    for (const { credential } of [channel, inline]) expect(shown).not.toContain(credential);
  });
});

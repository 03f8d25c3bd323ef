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

describe.each([...providers.keys()])('a %s channel', (type) => {
  const { refusalCode: code = 'http_status' } = kits[type];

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

  test('retries an outage, and waits as long as it is told to', async () => {
    const { standIn, deliver } = await setUp();
    const [down, limited] = [standIn.createChannel(), standIn.createChannel()];
    // Longer than the pace, which would hide a wait that is ignored.
    const seconds = Math.floor(providers.get(type)!.parse(fieldsOf(limited)).pace().intervalMs / 1000) + 1;
    standIn.script(down.target, standIn.answers.outage);
    standIn.script(limited.target, standIn.answers.retry?.(seconds) ?? standIn.answers.outage);
    for (const delivery of await Promise.all([deliver(down), deliver(limited)])) {
      expect(delivery).toMatchObject({
        state: 'delivered',
        attempts: [{ error: { code } }, { error: null }],
      });
    }
    const [first, second] = standIn.requestsTo(limited.target);
    // SMTP cannot name a wait, so only the pace holds.
    expect(second.at - first.at).toBeGreaterThanOrEqual(
      (standIn.answers.retry ? seconds : seconds - 1) * 1000,
    );
  });

  test('fails a bad message for good, and stays active', async () => {
    const { world, standIn, deliver } = await setUp();
    const channel = standIn.createChannel();
    standIn.script(channel.target, standIn.answers.badMessage);
    expect(await deliver(channel)).toMatchObject({
      state: 'failed',
      reason: { code },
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
    await world.inbox.add('message', {
      event: sampleEvent(),
      channels: [{ id: 'inline', ...channel.definition }],
    });
    await world.drained();
    const listed = JSON.stringify(await world.notifier.channels.list());
    expect([await dumpRedis(world.redis.client), ...world.logs, listed].join('\n')).not.toContain(
      channel.credential,
    );
  });
});

import { describe, expect, test } from '@jest/globals';
import { eventTypes } from '../../src/contract/event.js';
import { providers } from '../../src/providers/registry.js';
import type { Certificate } from '../support/certificates.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { startDiscord, startSlack, startTelegram, type StandIn } from '../support/stand-ins/index.js';
import { startStandIn } from '../support/stand-ins/stand-in.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

function startWebhook(certificate: Certificate) {
  let count = 0;
  return startStandIn(certificate, {
    host: 'hooks.receiver.test',
    answers: {
      retry: (seconds) => ({ status: 429, headers: { 'retry-after': String(seconds) } }),
      outage: { status: 502 },
      badMessage: { status: 400 },
      gone: { status: 410 },
    },
    createChannel() {
      const credential = `path-token-${++count}-8f2a`;
      const definition = { type: 'webhook', url: `https://hooks.receiver.test/${credential}` };
      return { definition, target: `/${credential}`, credential };
    },
    targetOf: ({ path }) => path,
    check: ({ body }) => ({ preview: '', text: body, links: [], pings: [] }),
    accept: () => ({ status: 200 }),
  });
}

const standIns: Record<string, (certificate: Certificate) => Promise<StandIn>> = {
  webhook: startWebhook,
  slack: startSlack,
  discord: startDiscord,
  telegram: startTelegram,
};

describe.each([...providers.keys()])('a %s channel', (type) => {
  async function setUp() {
    const world = await createWorld();
    const standIn = await standIns[type](world.certificate);
    world.onEnd(standIn.stop);
    await world.startWorker({}, { ports: { [standIn.host]: standIn.port } });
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
        attempts: [{ status: 200 }],
      });
      expect(standIn.accepted.at(-1)?.text).toContain(event.id);
    }
    expect([standIn.accepted.length, standIn.refusals, standIn.pings]).toEqual([4, [], []]);
  });

  test('retries an outage, and waits as long as it is told to', async () => {
    const { standIn, deliver } = await setUp();
    const [down, limited] = [standIn.createChannel(), standIn.createChannel()];
    standIn.script(down.target, standIn.answers.outage);
    standIn.script(limited.target, standIn.answers.retry(4));
    for (const delivery of await Promise.all([deliver(down), deliver(limited)])) {
      expect(delivery).toMatchObject({
        state: 'delivered',
        attempts: [{ error: { code: 'http_status' } }, { error: null }],
      });
    }
    const [first, second] = standIn.requestsTo(limited.target);
    expect(second.at - first.at).toBeGreaterThanOrEqual(4000);
  });

  test('fails a bad message for good, and stays active', async () => {
    const { world, standIn, deliver } = await setUp();
    const channel = standIn.createChannel();
    standIn.script(channel.target, standIn.answers.badMessage);
    expect(await deliver(channel)).toMatchObject({
      state: 'failed',
      reason: { code: 'http_status' },
      attempts: [{ status: 400 }],
    });
    expect((await world.notifier.channels.get(1)).status).toBe('active');
  });

  test('keeps its credential out of logs, Redis and listings, even when it is echoed', async () => {
    const { world, standIn, deliver } = await setUp();
    const channel = standIn.createChannel();
    const echo = `no such thing as ${channel.credential} here`;
    standIn.script(channel.target, {
      status: 400,
      body: type === 'slack' ? echo : { ok: false, message: echo, description: echo },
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

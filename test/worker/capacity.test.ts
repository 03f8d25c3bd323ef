import { expect, test } from '@jest/globals';
import { createEgress } from '../../src/egress/egress.js';
import { send } from '../dispatch/support.js';
import { sampleEvent } from '../support/events.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

test("receivers that hang keep their tenants' slots, but not the worker's, up to its sockets", async () => {
  const world = await createWorld({
    NOTIFY_CONCURRENCY: '8',
    NOTIFY_TENANT_CONCURRENCY: '4',
    NOTIFY_TIMEOUT_MS: '100000',
  });
  world.receiver.on('/hung', () => undefined);
  await world.notifier.enqueue(
    Array.from({ length: 20 }, (_, id) => ({
      tenant: `t${id % 4}`,
      event: sampleEvent({ job: { id } }),
      channels: [{ ...world.webhook('hung'), id }],
    })),
  );
  await world.startWorker();
  await waitFor('twice its slots to hang', () => world.receiver.requests.length === 16);
  const [bystander] = await send(world, world.webhook('bystander'));
  expect((await world.finished(bystander)).state).toBe('delivered');
  expect(world.receiver.to('/hung')).toHaveLength(16);
});

test('a worker that is short of CPU takes only what it can send in time', async () => {
  const world = await createWorld({ NOTIFY_TIMEOUT_MS: '2000' });
  const egress = createEgress(world.settingsWith(), world.certificate.cert);
  // Each request costs 50 ms, as a handshake does with a tenth of a core, and all of them together outlast the timeout.
  const dear: typeof egress.send = async (...request) => {
    const sending = egress.send(...request);
    await new Promise(setImmediate);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    return sending;
  };
  const channels = Array.from({ length: 50 }, (_, id) => world.webhook(id));
  await world.notifier.enqueue({ event: sampleEvent(), channels });
  await world.startWorker({}, { egress: { ...egress, send: dear } });
  await world.drained();
  const { items } = await world.notifier.deliveries.list();
  expect(items.flatMap(({ attempts }) => attempts.map(({ status }) => status))).toEqual(Array(50).fill(200));
});

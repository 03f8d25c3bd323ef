import { expect, test } from '@jest/globals';
import { report } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { useWorld, type World } from '../support/world.js';
import { useRelease } from '../upgrade/release.js';
import { newTrace } from './collector.js';

const createWorld = useWorld();
const release = useRelease(1);
const { traceId, spanId, traceparent } = newTrace();

const storedFor = ({ redis }: World, { delivery_id }: { delivery_id: string | null }) =>
  redis.client.hget(`{cronengine}:deliveries:${delivery_id}`, 'data');

test('a well-formed one is stored with each delivery, in the form of version 00', async () => {
  const world = await createWorld();
  const channels = [world.webhook('a'), world.webhook('b')];
  const receipts = await world.notifier.enqueue([
    { traceparent, event: sampleEvent(), channels },
    { traceparent: ` ${traceparent}\n`, ...report(1, false, [{ channel: 'a' }]) },
    { traceparent: `01-${traceId}-${spanId}-01-more`, event: sampleEvent(), channels: ['a'] },
  ]);
  expect(receipts).toHaveLength(4);
  for (const receipt of receipts)
    expect(JSON.parse((await storedFor(world, receipt))!)).toMatchObject({ format: 1, traceparent });
});

test('a malformed one is ignored, and as with none, not a byte is stored for it', async () => {
  const world = await createWorld();
  const malformed = [
    ...[undefined, null, '', 'none', 7, 1e30, NaN, false, [traceparent], { traceparent }],
    `00-${'0'.repeat(32)}-${spanId}-01`,
    `00-${traceId}-${'0'.repeat(16)}-01`,
    `00-${'A'.repeat(32)}-${spanId}-01`,
    `ff-${traceId}-${spanId}-01`,
    `${traceparent}-more`,
    `${traceparent}0`,
    traceparent.slice(0, -1),
  ];
  for (const value of malformed) {
    const event = sampleEvent();
    const [receipt] = await world.notifier.enqueue({
      traceparent: value,
      event,
      channels: [world.webhook('a')],
    });
    expect(JSON.parse((await storedFor(world, receipt))!)).toEqual({ format: 1, channel: 'a', event });
  }
});

test('with tracing off it still names the trace in the log, and reaches no receiver', async () => {
  const world = await createWorld();
  await world.startWorker();
  await world.stream({ traceparent, event: sampleEvent(), channels: [world.webhook('a'), 'unknown'] });
  await world.inbox.add('message', { traceparent, event: {} });
  await world.inbox.add('message', { traceparent: world.receiver.url('/pasted-here'), event: {} });
  await world.drained();

  const linked = world.logs
    .map((line) => JSON.parse(line))
    .filter((line) => line.linked_trace_id === traceId);
  expect(linked.map(({ msg }) => msg).sort()).toEqual([
    'attempt',
    'channel refused',
    'message refused',
    'not sent',
  ]);
  expect(world.logs.join()).not.toContain('span_id');
  expect(JSON.stringify(world.receiver.to('/a'))).toMatch('job.failed');
  expect(JSON.stringify(world.receiver.requests)).not.toContain(traceId);
  const refused = JSON.stringify((await world.inbox.getFailed()).map(({ data }) => data));
  expect(refused).toContain(traceparent);
  expect(await dumpRedis(world.redis.client)).not.toContain('pasted-here');
});

test('after a rollback, the first release sends a delivery that has one, with the same body', async () => {
  const world = await createWorld();
  const event = sampleEvent();
  const [receipt] = await world.notifier.enqueue({ traceparent, event, channels: [world.webhook('a')] });
  await release.spawnWorker(world);
  expect(await world.finished(receipt)).toMatchObject({ state: 'delivered' });
  expect(world.receiver.requests.map(({ body }) => JSON.parse(body))).toEqual([event]);
});

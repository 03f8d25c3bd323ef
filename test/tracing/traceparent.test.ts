import { expect, test } from '@jest/globals';
import { report } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { useWorld, type World } from '../support/world.js';
import { newTrace } from './collector.js';

const createWorld = useWorld();
const { traceId, spanId, traceparent } = newTrace();

/** The trace that each attempt's log line names, once a worker has sent everything. */
async function linkedTraces(world: World) {
  await world.startWorker();
  await world.drained();
  const attempts = world.logs.map((line) => JSON.parse(line)).filter(({ msg }) => msg === 'attempt');
  return attempts.map(({ linked_trace_id }) => linked_trace_id);
}

test('a well-formed one goes with each delivery, and is stored in the form of version 00', async () => {
  const world = await createWorld();
  const channels = [world.webhook('a'), world.webhook('b')];
  await world.notifier.enqueue([
    { traceparent, event: sampleEvent(), channels },
    { traceparent: ` ${traceparent}\n`, ...report(1, false, [{ channel: 'a' }]) },
    { traceparent: `01-${traceId}-${spanId}-01-more`, event: sampleEvent(), channels: ['a'] },
  ]);
  expect(await linkedTraces(world)).toEqual(Array(4).fill(traceId));
  expect(await dumpRedis(world.redis.client)).not.toMatch(new RegExp(`01-${traceId}|${spanId}-01-more`));
});

test('a malformed one is ignored, and is not stored', async () => {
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
  for (const value of malformed)
    await world.notifier.enqueue({
      traceparent: value,
      event: sampleEvent(),
      channels: [world.webhook('a')],
    });
  expect(await dumpRedis(world.redis.client)).not.toMatch(new RegExp(`traceparent|${traceId}|${spanId}`));
  expect(await linkedTraces(world)).toEqual(malformed.map(() => undefined));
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

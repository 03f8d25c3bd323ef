import { expect, test } from '@jest/globals';
import { sampleEvent } from '../support/events.js';
import { freePort } from '../support/ports.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { newTrace, startCollector, stopForLog } from '../tracing/collector.js';
import { toJaegerBatch } from './jaeger-thrift.js';
import { startServer } from './servers.js';

const createWorld = useWorld();

const LISTENERS = [
  'query.http-server.host-port',
  'collector.http-server.host-port',
  'query.grpc-server.host-port',
  'collector.grpc-server.host-port',
  'admin.http.host-port',
  'http-server.host-port',
  'processor.jaeger-binary.server-host-port',
  'processor.jaeger-compact.server-host-port',
  'processor.zipkin-compact.server-host-port',
];

/** conda-forge's Jaeger, 1.31, is older than Jaeger's OTLP port. So the spans reach it through a converter. */
async function startJaeger(world: World) {
  const ports = await Promise.all(LISTENERS.map(freePort));
  const [query, intake, , grpc, , , , agent] = ports.map((port) => `127.0.0.1:${port}`);
  const words = LISTENERS.map((name, index) => `--${name}=127.0.0.1:${ports[index]}`);
  // Or it would send the spans of its own queries to the default port.
  const ownSpans = ['JAEGER_AGENT_HOST=127.0.0.1', `JAEGER_AGENT_PORT=${agent.split(':')[1]}`];
  const command = ['env', ...ownSpans, 'jaeger-all-in-one', ...words, `--reporter.grpc.host-port=${grpc}`];
  await startServer(world, command, ports.slice(0, 2));
  const { variables } = await startCollector(world, async (response, spans) => {
    const headers = { 'content-type': 'application/x-thrift' };
    const body = toJaegerBatch(spans);
    const { status } = await fetch(`http://${intake}/api/traces`, { method: 'POST', headers, body });
    response.writeHead(status).end();
  });
  const ask = async (path: string) => (await (await fetch(`http://${query}/api/${path}`)).json()).data ?? [];
  return { variables, ask };
}

test("Jaeger finds a message's spans by the scheduler's trace, and an attempt by its log line", async () => {
  const world = await createWorld();
  const { variables, ask } = await startJaeger(world);
  world.receiver.on('/private-path', () => (world.receiver.to('/private-path').length > 1 ? 200 : 503));
  const worker = await world.spawnWorker(variables);
  const { traceparent, traceId, spanId } = newTrace();
  const channel = world.webhook('a', { url: world.receiver.url('/private-path') });
  await world.stream([
    { traceparent, event: sampleEvent(), channels: [channel] },
    { traceparent: newTrace().traceparent, event: sampleEvent(), channels: [world.webhook('b')] },
  ]);
  await world.drained();
  const log = await stopForLog(worker);

  const tags = JSON.stringify({ 'cronengine.linked_trace_id': traceId });
  const traces = await waitFor('Jaeger to have the spans', async () => {
    const found = await ask(`traces?${new URLSearchParams({ service: 'cronengine-notify', tags })}`);
    return found.length === 3 && found;
  });
  const spans = traces
    .flatMap((trace) => trace.spans)
    .sort((left, right) => left.startTime - right.startTime);
  const references = expect.arrayContaining([{ refType: 'FOLLOWS_FROM', traceID: traceId, spanID: spanId }]);
  expect(spans).toMatchObject(
    ['accept', 'attempt', 'attempt'].map((operationName) => ({ operationName, references })),
  );
  expect(JSON.stringify(traces)).not.toMatch(/private-path|receiver\.test/);

  const failure = log.find(({ status }) => status === 503);
  const [{ spans: logged }] = await ask(`traces/${failure.trace_id}`);
  expect(logged).toMatchObject([{ spanID: failure.span_id, duration: failure.duration_ms * 1000 }]);
  expect(logged[0].tags).toContainEqual({ key: 'error.type', type: 'string', value: 'http_status' });
});

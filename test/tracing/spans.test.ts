import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import type { Environment } from '../../src/base/settings.js';
import { TOKEN } from '../admin/admin.js';
import { runProgram } from '../dev/programs.js';
import { report } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { freePort } from '../support/ports.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { newTrace, startCollector, stopForLog } from './collector.js';

const createWorld = useWorld();

const ERROR = 2;
const HEADERS = { OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20collector-token' };
// So that only a stop can have sent the spans.
const ONLY_AT_STOP = { OTEL_BSP_SCHEDULE_DELAY: '600000' };

/** A program that gives one message to the library, and closes it. */
function useLibrary(world: World, message: unknown, more: Environment) {
  const code = `const { createNotifier } = await import(process.argv[1]);
    const notifier = await createNotifier();
    await notifier.enqueue(JSON.parse(process.argv[2]));
    await notifier.close();`;
  const index = join(process.env.TEST_COMPILED_ROOT!, 'src/index.js');
  return runProgram([process.execPath, '--input-type=module', '-e', code, index, JSON.stringify(message)], {
    env: { ...world.environment, ...more },
  });
}

async function spawnAdmin(world: World, more: Environment) {
  const admin = startProcess(['admin'], { ...world.environment, NOTIFY_ADMIN_TOKEN: TOKEN, ...more });
  world.onEnd(admin.kill);
  return Object.assign(admin, { url: await admin.listening() });
}

test('by every way in, accepting and the attempt link to the message, and a stop sends them', async () => {
  const world = await createWorld();
  const collector = await startCollector(world);
  const variables = { ...collector.variables, ...ONLY_AT_STOP };
  await world.notifier.tenant('acme').channels.put(world.webhook('a'));
  const [worker, admin] = await Promise.all([world.spawnWorker(variables), spawnAdmin(world, variables)]);
  const settingsFile = join(world.directory, 'tracing.env');
  writeFileSync(
    settingsFile,
    Object.entries(variables)
      .map((entry) => entry.join('='))
      .join('\n'),
  );
  const php = `require 'clients/php/NotifyClient.php';
    CronEngine\\NotifyClient::connect(getenv('REDIS_URL'))->send(json_decode($argv[1], true));`;
  const ways: [source: string, send: (message: object, text: string) => Promise<unknown>][] = [
    ['call', (message) => useLibrary(world, message, variables)],
    ['call', (_message, text) => world.run(['--settings', settingsFile, 'enqueue'], text)],
    [
      'call',
      (_message, body) =>
        fetch(`${admin.url}/v1/messages`, {
          method: 'POST',
          headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' },
          body,
        }),
    ],
    ['inbox', (message) => world.inbox.add('message', message)],
    ['stream', (message) => world.stream(message)],
    ['stream', (_message, text) => runProgram(['php', '-r', php, text], { env: world.environment })],
  ];
  const traces = ways.map(newTrace);
  await Promise.all(
    ways.map(([, send], job) => {
      const { traceparent } = traces[job];
      const message = { tenant: 'acme', traceparent, ...report(1, false, [{ channel: 'a' }], job) };
      return send(message, JSON.stringify(message));
    }),
  );
  await world.drained();
  const [log] = await Promise.all([stopForLog(worker), stopForLog(admin)]);

  for (const [job, trace] of traces.entries()) {
    const line = log.find(({ msg, job_id }) => msg === 'attempt' && job_id === job);
    expect(line).toMatchObject({ linked_trace_id: trace.traceId });
    expect(collector.linkedTo('accept', trace).map(({ attributes }) => attributes)).toMatchObject([
      {
        'cronengine.source': ways[job][0],
        'cronengine.tenant': 'acme',
        'cronengine.delivery_ids': expect.arrayContaining([line.delivery_id]),
      },
    ]);
    expect(collector.linkedTo('attempt', trace)).toMatchObject([
      {
        traceId: line.trace_id,
        spanId: line.span_id,
        resource: { 'service.name': 'cronengine-notify' },
        attributes: { 'cronengine.delivery_id': line.delivery_id, 'cronengine.outcome': 'delivered' },
      },
    ]);
  }
});

test('each attempt has its span, which gives the cause of a failure and nothing of the destination', async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2' });
  const collector = await startCollector(world);
  const path = '/private-path?key=private-key';
  const urls = [world.receiver.url(path), `https://closed.receiver.test:${await freePort()}${path}`];
  world.receiver.on(path, (_request, response) =>
    world.receiver.requests.length > 1
      ? 200
      : void response.writeHead(503).end(`private words on ${urls[0]}`),
  );
  const worker = await world.spawnWorker({ ...collector.variables, OTEL_SERVICE_NAME: 'alerts' });
  const [trace, event] = [newTrace(), sampleEvent()];
  const channels = urls.map((url, id) => world.webhook(id, { url, secret: 'private-secret-0123456789' }));
  await world.stream({ traceparent: trace.traceparent, event, channels });
  await world.drained();
  await stopForLog(worker);

  const [answering, closed] = ['0', '1'].map((id) =>
    collector
      .linkedTo('attempt', trace)
      .filter(({ attributes }) => attributes['cronengine.channel_id'] === id),
  );
  expect(answering.map(({ status }) => status.code)).toEqual([ERROR, 0]);
  expect(answering[0].resource['service.name']).toBe('alerts');
  expect(answering[0].attributes).toEqual({
    'cronengine.delivery_id': expect.any(String),
    'cronengine.job_id': 7,
    'cronengine.event_id': event.id,
    'cronengine.event_type': 'job.failed',
    'cronengine.channel_id': '0',
    'cronengine.channel_type': 'webhook',
    'cronengine.attempt': 1,
    'cronengine.outcome': 'retry',
    'cronengine.linked_trace_id': trace.traceId,
    'http.response.status_code': 503,
    'error.type': 'http_status',
  });
  expect(answering[1].attributes).toMatchObject({
    'cronengine.attempt': 2,
    'http.response.status_code': 200,
  });
  expect(closed.map(({ status }) => status)).toEqual([{ code: ERROR }, { code: ERROR }]);
  expect(collector.requests.map(({ body }) => body).join()).not.toMatch(
    /private|receiver\.test|127\.0\.0\.1|example\.com|Nightly/,
  );
});

test("a digest's one attempt links to every message that it covers", async () => {
  const world = await createWorld();
  const collector = await startCollector(world);
  const channel = { id: 'a', type: 'ntfy', url: world.receiver.url('/topic'), digest: true };
  world.receiver.on('/', (_request, response) => response.end('{"id":"a"}'));
  const traces = Array.from({ length: 10 }, newTrace);
  const receipts = await world.notifier.enqueue(
    traces.map(({ traceparent }, job) => ({ traceparent, ...report(1, false, [{ channel }], job) })),
  );
  const worker = await world.spawnWorker(collector.variables);
  await world.drained();
  await stopForLog(worker);

  expect(collector.spans).toHaveLength(world.receiver.requests.length);
  expect(collector.spans.length).toBeLessThan(traces.length);
  for (const [job, trace] of traces.entries()) {
    const { id, digest_id } = await world.finished(receipts[job]);
    const [{ attributes }, ...others] = collector.linkedTo('attempt', trace);
    expect([attributes['cronengine.digest_id'] ?? null, others]).toEqual([digest_id ?? null, []]);
    expect(attributes['cronengine.delivery_ids'] ?? [attributes['cronengine.delivery_id']]).toContain(id);
  }
});

test('a large call is one span, where a failure keeps its link among the healthy reports', async () => {
  const world = await createWorld();
  const collector = await startCollector(world);
  await world.notifier.channels.put(world.webhook('a'));
  const traces = Array.from({ length: 200 }, newTrace);
  const messages = traces.map(({ traceparent }, job) => ({
    traceparent,
    ...report(1, job < 199, [{ channel: 'a' }], job),
  }));
  await useLibrary(world, messages, collector.variables);
  expect(collector.spans).toMatchObject([
    { attributes: { 'cronengine.messages': 200, 'cronengine.queued': 1 } },
  ]);
  expect(collector.linkedTo('accept', traces[199])[0].links).toHaveLength(128);
});

test('a collector that never answers holds up no delivery, and is given up on at a stop', async () => {
  const world = await createWorld();
  const collector = await startCollector(world, () => undefined);
  // Longer than the test may take.
  const patience = { OTEL_EXPORTER_OTLP_TIMEOUT: '600000', OTEL_BSP_EXPORT_TIMEOUT: '600000' };
  const tinyQueue = { OTEL_BSP_MAX_QUEUE_SIZE: '4', OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '2' };
  const worker = await world.spawnWorker({ ...collector.variables, ...patience, ...tinyQueue });
  const send = () => world.stream({ event: sampleEvent(), channels: [world.webhook('a')] });
  await send();
  await waitFor('the first export', () => collector.requests.length > 0);
  await Promise.all(Array.from({ length: 20 }, send));
  await world.drained();
  expect(world.receiver.requests).toHaveLength(21);

  const message = { event: sampleEvent(), channels: ['a'] };
  const [log, library] = await Promise.all([
    stopForLog(worker),
    useLibrary(world, message, { ...collector.variables, ...patience }),
  ]);
  expect(log).toContainEqual(expect.objectContaining({ msg: 'some spans were not sent' }));
  expect(library).toMatchObject({ code: 0, stderr: expect.stringContaining('some spans were not sent') });
});

test("protobuf is the default, and a refusal is logged without the collector's credentials", async () => {
  const world = await createWorld();
  const collector = await startCollector(world, (response) =>
    response.writeHead(401, 'collector-token is wrong').end('collector-token is wrong'),
  );
  const endpoint = `${collector.url.replace('//', '//user:collector-password@')}/collector-key`;
  const worker = await world.spawnWorker({ OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, ...HEADERS });
  const { traceparent, traceId } = newTrace();
  await world.stream({ traceparent, event: sampleEvent(), channels: [world.webhook('a')] });
  await world.drained();
  const log = await stopForLog(worker);

  expect(collector.requests[0]).toMatchObject({
    path: '/collector-key/v1/traces',
    headers: { authorization: 'Bearer collector-token', 'content-type': 'application/x-protobuf' },
  });
  expect(collector.requests[0].body.toString('hex')).toContain(traceId);
  expect(log).toContainEqual(expect.objectContaining({ error: 'the collector answered HTTP 401' }));
  expect(JSON.stringify(worker.output)).not.toMatch(/collector-(token|password|key)/);
});

test('spans that a collector rejects with a 200 are lost, and a mere warning of its own loses none', async () => {
  const world = await createWorld();
  const json = (rejectedSpans: string) =>
    JSON.stringify({ partialSuccess: { rejectedSpans, errorMessage: 'collector-token' } });
  const answers = [
    ['http/json', json('1')],
    // Field 1, of two bytes, which hold field 1 with the number 1.
    ['http/protobuf', Buffer.from('0a020801', 'hex')],
    ['http/json', json('0')],
  ] as const;
  const said = await Promise.all(
    answers.map(async ([protocol, body]) => {
      const { variables } = await startCollector(world, (response) => response.end(body));
      const message = { event: sampleEvent(), channels: [world.webhook('a')] };
      return (await useLibrary(world, message, { ...variables, OTEL_EXPORTER_OTLP_PROTOCOL: protocol }))
        .stderr;
    }),
  );
  const lost = expect.stringContaining('not sent: the collector rejected 1 of them.');
  expect(said).toEqual([lost, lost, '']);
  expect(said.join()).not.toContain('collector-token');
});

test('a collector that is down, a wrong variable and a sampler that keeps nothing each stop no message', async () => {
  const world = await createWorld();
  const collector = await startCollector(world);
  const [down, wrong, unsampled] = await Promise.all(
    [
      { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${await freePort()}` },
      { ...collector.variables, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' },
      { ...collector.variables, OTEL_TRACES_SAMPLER: 'always_off' },
    ].map((variables) =>
      useLibrary(world, { event: sampleEvent(), channels: [world.webhook('a')] }, variables),
    ),
  );
  expect(down.stderr).toMatch(/not sent: ECONNREFUSED/);
  expect(wrong.stderr).toMatch(/tracing is off, as OTEL_EXPORTER_OTLP_PROTOCOL must be/);
  expect([unsampled.stderr, collector.requests]).toEqual(['', []]);
  expect((await world.notifier.deliveries.list()).items).toHaveLength(3);
});

test('unless it is configured, no process loads OpenTelemetry', async () => {
  const world = await createWorld();
  const collector = await startCollector(world);
  const listing = `import { createRequire } from 'node:module';
    process.on('exit', () => process.stderr.write('Loaded: ' + Object.keys(createRequire('/').cache).join()));`;
  const variables = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(listing)}` };
  const loadedBy = ({ stderr }: { stderr: string }) => {
    expect(stderr).toContain('Loaded: ');
    return [...new Set(stderr.match(/(?<=@opentelemetry\/)[\w-]+/g))];
  };
  const message = {
    traceparent: newTrace().traceparent,
    event: sampleEvent(),
    channels: [world.webhook('a')],
  };
  const [library, command, configured, ...services] = await Promise.all([
    useLibrary(world, message, variables),
    world.run(['enqueue'], JSON.stringify(message), variables),
    useLibrary(world, message, { ...variables, ...collector.variables }),
    world.spawnWorker(variables),
    spawnAdmin(world, variables),
  ]);
  await world.drained();
  await Promise.all(services.map(stopForLog));

  expect([library, command].map(loadedBy)).toEqual([[], []]);
  // prom-client requires this package of interfaces for itself.
  expect(services.map(({ output }) => loadedBy(output))).toEqual([['api'], ['api']]);
  expect(loadedBy(configured)).toContain('sdk-trace-base');
});

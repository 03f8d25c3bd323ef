import { expect, test } from '@jest/globals';
import { diagnose } from '../../../src/operations/doctor.js';
import { heardBy, noticesOf, report } from '../../store/incidents/support.js';
import { sampleEvent } from '../../support/events.js';
import { dumpRedis } from '../../support/redis.js';
import { startScriptCutter } from '../../support/script-cutter.js';
import { damageRuns } from '../../support/stored.js';
import { waitFor } from '../../support/wait.js';
import { useWorld } from '../../support/world.js';

const createWorld = useWorld();
const STREAM = '{cronengine}:messages';

test('two workers read single messages and arrays in order, and leave no entry or credential behind', async () => {
  const world = await createWorld();
  const notify = [{ channel: world.webhook('a', { secret: 'TOPSECRET' }) }];
  const reports = Array.from({ length: 1200 }, (_, run) => report(run + 1, run % 100 !== 0, notify));
  const send = (part) => Promise.all([world.stream(part.slice(0, 20)), ...part.slice(20).map(world.stream)]);
  await send(reports.slice(0, 600));
  await Promise.all([world.startWorker(), world.startWorker()]);
  await send(reports.slice(600));
  await world.drained();
  expect(await heardBy(world.notifier, 'a')).toEqual(
    Array.from({ length: 12 }, (_, round) => [
      `${100 * round + 1} job.failed`,
      `${100 * round + 2} job.recovered`,
    ]).flat(),
  );
  expect(await dumpRedis(world.redis.client)).not.toContain('TOPSECRET');
});

test('a bad entry becomes a notice that names the cause, and the next is read', async () => {
  const world = await createWorld();
  const { client } = world.redis;
  const good = (name: string) => ({
    event: sampleEvent({ job: { name } }),
    channels: [world.webhook('a', { secret: 'TOPSECRET' })],
  });
  const text = JSON.stringify(good('café'));
  const ids = [await client.xadd(STREAM, '*', 'message', text)];
  await client.xadd(STREAM, '*', 'data', text, 'tenant', 'acme');
  for (const data of [
    Buffer.from(JSON.stringify([{ ...good('x'), tenant: 'müller' }, good('café')]), 'latin1'),
    '',
    text.slice(0, -1),
    JSON.stringify(text),
    Array(1001).fill({}),
    `"${'x'.repeat(9 * 2 ** 20)}"`,
    [{ tenant: 'acme', job: { id: 9 }, run: {} }, good('beside a bad one')],
    `\ufeff${JSON.stringify(good('as an editor saves it'), null, 2).replaceAll('\n', '\r\n')}`,
  ])
    ids.push(await world.stream(data));
  const worker = await world.startWorker();
  await world.drained();

  const notices = await noticesOf(world.notifier);
  expect(notices.map(({ type, reason }) => `${type} ${reason.message}`)).toEqual(
    [
      'named data',
      'named data',
      'tenant: has text that is not UTF-8',
      'is empty',
      'not valid JSON',
      'not its JSON text',
      'at most 1000',
      'larger than 8 MiB',
      'run.id',
    ].map((cause) => expect.stringMatching(`^message.rejected .*${cause}`)),
  );
  expect(notices.at(-1)).toMatchObject({ tenant: 'acme', job_id: 9 });
  expect(world.receiver.requests.map(({ body }) => JSON.parse(body).job.name)).toEqual([
    'caf\ufffd',
    'beside a bad one',
    'as an editor saves it',
  ]);
  expect(world.logs.filter((line) => line.includes('"stream_entry_id"'))).toHaveLength(9);
  expect([world.logs, await dumpRedis(client)].join()).not.toContain('TOPSECRET');
  expect(await (await fetch(`${worker.url}/metrics`)).text()).toContain(
    'refusals_total{reason="invalid_message"} 9',
  );
  const stored = await dumpRedis(client);
  expect(ids.filter((id) => stored.split('\n').includes(id))).toEqual([]);
});

test('a reader that dies after each of its steps in turn loses nothing, and repeats nothing', async () => {
  const world = await createWorld();
  const { client } = world.redis;
  await world.context.queues.deliveries.pause();
  const expected: string[] = [];
  let [steps, isWhole] = [0, false];
  for (; !isWhole; steps++) {
    const notify = [{ channel: world.webhook(steps) }];
    for (const [run, success] of [true, false, true, false].entries())
      await world.stream(report(run, success, notify, steps));
    await world.stream({ job: { id: steps } });
    expected.push(...['1_failed', '2_recovered', '3_failed'].map((event) => `evt_${steps}_${event}`));
    const cutter = await startScriptCutter(world.redis.port, steps);
    const dying = await world.startStreamReader({ REDIS_URL: cutter.url }, { readerLeaseMs: 100 });
    await waitFor('its death or its end', async () => cutter.hasCut() || (await client.xlen(STREAM)) === 0);
    isWhole = (await client.xlen(STREAM)) === 0;
    await dying.stop();
    await cutter.stop();
    const next = await world.startStreamReader();
    await waitFor('the next reader', async () => (await client.xlen(STREAM)) === 0);
    await next.stop();
  }
  const { items } = await world.notifier.deliveries.list({ limit: 500 });
  expect(items.map(({ event_id }) => event_id).reverse()).toEqual(expected);
  expect((await noticesOf(world.notifier)).map(({ job_id }) => job_id)).toEqual([...Array(steps).keys()]);
  // None, the turn, the definitions, the messages, the notice and the deletion.
  expect(steps).toBeGreaterThanOrEqual(6);
});

test("a tick that is sent again tells of a slow run's failure, and the next one's success, only once", async () => {
  const world = await createWorld();
  const notify = [{ channel: world.webhook('a') }];
  await world.startWorker();
  for (let time = 0; time < 2; time++) {
    await world.stream([report(2, true, notify), report(1, false, notify)]);
    await world.drained();
  }
  expect(await heardBy(world.notifier, 'a')).toEqual(['1 job.failed', '2 job.recovered']);
});

test("a killed reader's lease runs out, and one without the key hands it over", async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook('stored'));
  await world.stream({ event: sampleEvent(), channels: [world.webhook('a')] });
  // It takes the lease with its first script, and cannot give it back.
  const cutter = await startScriptCutter(world.redis.port, 1);
  const killed = await world.startStreamReader({ REDIS_URL: cutter.url }, { readerLeaseMs: 300 });
  await waitFor('its death', cutter.hasCut);
  await killed.stop();
  await cutter.stop();
  await world.startStreamReader({ NOTIFY_ENCRYPTION_KEYS: `${'A'.repeat(43)}=` });
  await waitFor('it to say why', () => /NOTIFY_ENCRYPTION_KEYS.*inbox is waiting/.test(world.logs.join()));
  await world.startWorker();
  await world.drained();
  expect(world.receiver.to('/a')).toHaveLength(1);
});

test('an entry that meets a damaged record stops no other, and can be retried from the inbox', async () => {
  const world = await createWorld();
  const mend = await damageRuns(world.redis.client, 1);
  for (const id of [0, 1, 2])
    await world.stream(report(1, false, [{ channel: world.webhook(id, { secret: 'TOPSECRET' }) }], id));
  await world.startWorker();
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual(['/0', '/2']);
  expect(await noticesOf(world.notifier)).toMatchObject([{ job_id: 1, reason: { code: 'internal_error' } }]);
  expect(await dumpRedis(world.redis.client)).not.toContain('TOPSECRET');
  await mend();
  await (await world.inbox.getFailed())[0].retry();
  await world.drained();
  expect(world.receiver.to('/1')).toHaveLength(1);
});

test('pausing the inbox stops it, and its backlog then shows in the metrics and in doctor', async () => {
  const world = await createWorld();
  await world.notifier.queues.pause('inbox');
  await world.redis.client.xadd(STREAM, `${Date.now() - 120_000}-0`, 'data', '[]');
  await world.stream({ event: sampleEvent(), channels: [world.webhook('a')] });
  const worker = await world.startWorker();
  const metrics = await (await fetch(`${worker.url}/metrics`)).text();
  expect(metrics).toContain('backlog{queue="inbox"} 2\n');
  expect(metrics).toMatch(/oldest_waiting_seconds\{queue="inbox"\} 1[2-9]\d/);
  expect((await diagnose(world.environment)).findings).toContainEqual(
    expect.objectContaining({
      ok: false,
      message: expect.stringMatching(/the stream and the inbox: 2\..*paused/),
    }),
  );
  expect(metrics).toContain('queue_paused{queue="inbox"} 1\n');
  await world.notifier.queues.resume('inbox');
  await world.drained();
  expect(world.receiver.requests).toHaveLength(1);
});

test('an entry from before an erasure or a change of its channel undoes neither', async () => {
  const world = await createWorld();
  const old = { ...world.webhook('old'), id: 'a' };
  const messages = [undefined, 'doomed'].map((tenant) => ({ tenant, event: sampleEvent(), channels: [old] }));
  await world.redis.client.xadd(STREAM, `${Date.now() - 1000}-0`, 'data', JSON.stringify(messages));
  for (const scope of [world.notifier, world.notifier.tenant('doomed')])
    await scope.channels.put(world.webhook('a'));
  await world.notifier.tenants.erase('doomed');
  await world.startWorker();
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path)).toEqual(['/a']);
  expect(await dumpRedis(world.redis.client)).not.toContain('doomed');
});

test('a Redis that the stream has filled to the brim is drained, and the failures in it are told', async () => {
  const world = await createWorld();
  const { client } = world.redis;
  const notify = [{ channel: world.webhook('a') }];
  world.onEnd(() => client.config('SET', 'maxmemory', '0'));
  await client.config('SET', 'maxmemory', '24mb');
  let entries = 0;
  const entryOf = (first: number) =>
    Array.from({ length: 50 }, (_, index) => {
      const message = report(1, index > 0, notify, first + index);
      return { ...message, run: { ...message.run, ignored: 'x'.repeat(4000) } };
    });
  // The head of a stream says nothing of its size.
  for (let run = 0; run < 600; run++) await world.stream(report(run, true, notify, 999_999));
  await expect(
    (async () => {
      for (; ; entries++) await world.stream(entryOf(50 * entries));
    })(),
  ).rejects.toThrow(/^OOM/);
  // The producer's own buffer may have been what tipped it over.
  await client.config(
    'SET',
    'maxmemory',
    String(Number(/used_memory:(\d+)/.exec(await client.info('memory'))[1]) - 100_000),
  );
  await world.startWorker();
  // At the limit, the reader takes one entry a second.
  await waitFor('the stream', async () => (await client.xlen(STREAM)) === 0, 90_000);
  await world.drained();
  expect(world.receiver.requests).toHaveLength(entries);
}, 150_000);

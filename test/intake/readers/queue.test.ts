import { expect, test } from '@jest/globals';
import { QueueEvents } from 'bullmq';
import { toInboxRecord } from '../../../src/intake/inbox-record.js';
import { heardBy, report } from '../../store/incidents/support.js';
import { sampleEvent } from '../../support/events.js';
import { dumpRedis } from '../../support/redis.js';
import { asAddedByBullmq5 } from '../../support/stored.js';
import { waitFor } from '../../support/wait.js';
import { useWorld } from '../../support/world.js';

const createWorld = useWorld();

test('a malformed message stays as a failed job without its credentials, and is logged and counted', async () => {
  const world = await createWorld();
  const worker = await world.startWorker();
  const bad = {
    event: sampleEvent({ run: { fired_at: '2026-07-25 08:09:10' } }),
    channels: [world.webhook(1, { secret: 's3cret' })],
  };
  await world.inbox.add('message', bad, { attempts: 5, removeOnFail: true });
  await world.drained();

  const [job, ...others] = await world.inbox.getFailed();
  expect(others).toEqual([]);
  expect(job.failedReason).toContain('event.run.fired_at: has no time zone');
  expect(job.data.redacted).toEqual({
    ...bad,
    channels: [{ id: 1, type: 'webhook', url: '[hidden]', secret: '[hidden]' }],
  });
  expect(world.logs.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ level: 50, msg: 'message refused', inbox_job_id: job.id }),
  );
  const metrics = await (await fetch(`${worker.url}/metrics`)).text();
  expect(metrics).toContain('cronengine_notify_refusals_total{reason="invalid_message"} 1');
  expect(metrics).toContain('cronengine_notify_refused_inbox_messages 1');
});

test('the good messages of an array go out, and the job names the others', async () => {
  const world = await createWorld();
  await world.startWorker();
  await world.inbox.add('tick', [{}, { event: sampleEvent(), channels: [world.webhook(1)] }]);
  await world.drained();
  expect(world.receiver.requests).toHaveLength(1);
  expect((await world.inbox.getFailed())[0].failedReason).toMatch(
    /^1 of the array's messages were refused and 1 accepted\. \[0\] A message must/,
  );
});

test('a long array is kept with only a few of its messages, the refused ones first', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { job, run } = sampleEvent({ type: 'job.run.succeeded' });
  const runs = Array.from({ length: 500 }, (_, id) => ({ job, run: { ...run, id }, notify: [] }));
  await world.inbox.addBulk([runs, runs.with(400, { job })].map((data) => ({ name: 'tick', data })));
  await world.drained();
  const keptOf = ([{ data }]) => data.redacted.flatMap((message, index) => (message ? [index] : []));
  expect(keptOf(await world.inbox.getCompleted())).toEqual([...Array(20).keys()]);
  expect(keptOf(await world.inbox.getFailed())).toEqual([...Array(19).keys(), 400]);
});

test('data that is not JSON, or is nested without end, does not block the inbox', async () => {
  const world = await createWorld();
  const nested = `${'['.repeat(40_000)}${']'.repeat(40_000)}`;
  const inReport = JSON.stringify(report(1, true, [])).replace('"name"', `"own":${nested},"name"`);
  for (const data of ['{"secret": "s3cret"', nested, inReport, inReport]) {
    const job = await world.inbox.add('message', {});
    await world.redis.client.hset(`{cronengine}:inbox:${job.id}`, 'data', data);
  }
  await world.inbox.add('message', { event: sampleEvent(), channels: [world.webhook(1)] });
  await world.startWorker();
  await world.drained();
  expect([await world.inbox.getFailedCount(), world.receiver.requests.length]).toEqual([2, 1]);
});

test('text that is not UTF-8 is mended, but not in a channel, also in a batch', async () => {
  const world = await createWorld();
  const textOf = (name: string) =>
    JSON.stringify({
      event: sampleEvent({ job: { name } }),
      channels: [world.webhook(1, { secret: 's3cret' })],
    });
  const stored = [
    textOf('first'),
    Buffer.from(textOf('café'), 'latin1'),
    Buffer.from(textOf('keyed').replace('s3cret', 's3creté'), 'latin1'),
    Buffer.from(textOf('wide'), 'utf16le'),
    // What the PHP client writes when its json_encode fails.
    '',
    '{"secret": s3cret}',
    textOf('mended \ufffd'),
    textOf('Python').replace('812', 'NaN'),
    textOf('last'),
  ];
  const ids: string[] = [];
  for (const data of stored) {
    const { id } = await world.inbox.add('message', {});
    await world.redis.client.hset(`{cronengine}:inbox:${id}`, 'data', data);
    ids.push(id!);
  }
  await world.startWorker();
  await world.drained();

  const jobs = await Promise.all(ids.slice(2, 6).map((id) => world.inbox.getJob(id)));
  expect(jobs.map((job) => job?.failedReason)).toEqual(
    ['channels: has text that is not UTF-8', 'JSON in UTF-8', 'a string is not UTF-8', 'not valid JSON'].map(
      (cause) => expect.stringContaining(cause),
    ),
  );
  expect(JSON.stringify([jobs, world.logs])).not.toContain('s3cret');
  const names = world.receiver.requests.map(({ body }) => JSON.parse(body).job.name);
  expect(names).toEqual(['first', 'caf\ufffd', 'mended \ufffd', 'Python', 'last']);
});

test('a job read again after it lost its credentials does not store the blanks', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1, { secret: 's3cret' }));
  await world.inbox.add(
    'message',
    toInboxRecord({ event: sampleEvent(), channels: [world.webhook(1)] }, null),
  );
  await world.startWorker();
  await world.drained();
  expect(await world.inbox.getCompletedCount()).toBe(1);
  await world.notifier.enqueue({ event: sampleEvent(), channels: [1] });
  await world.drained();
  expect(world.receiver.requests).toMatchObject([
    { path: '/1', headers: { 'x-cronengine-signature': expect.any(String) } },
  ]);
});

test('an old message neither replaces a newer definition nor undoes a delete, and a new one does both', async () => {
  const world = await createWorld();
  const send = (version: string, timestamp: number) =>
    world.inbox.add(
      'message',
      {
        event: sampleEvent(),
        channels: [1, 2].map((id) => world.webhook(id, { url: world.receiver.url(`/${version}-${id}`) })),
      },
      { timestamp },
    );
  await send('old', Date.now() - 1000);
  for (const id of [1, 2]) await world.notifier.channels.put(world.webhook(id));
  await world.notifier.channels.delete(2);
  await world.startWorker();
  await world.drained();
  expect(world.receiver.requests.splice(0).map(({ path }) => path)).toEqual(['/1']);
  await expect(world.notifier.channels.get(2)).rejects.toMatchObject({ code: 'not_found' });

  // A clock that runs ahead counts as now, so it cannot shut out what comes after.
  await send('ahead', Date.now() + 3_600_000);
  await world.drained();
  await send('new', Date.now() + 1);
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual([
    '/ahead-1',
    '/ahead-2',
    '/new-1',
    '/new-2',
  ]);
});

test('a message with a huge list is read like any other', async () => {
  const world = await createWorld();
  const { job, run } = sampleEvent();
  await world.inbox.add('message', {
    job,
    run,
    notify: [{ channel: world.webhook(2), on: Array(300_000).fill(0) }],
  });
  await world.inbox.add('message', { event: sampleEvent(), channels: [world.webhook(1)] });
  await world.startWorker();
  await world.drained();
  expect([await world.inbox.getFailedCount(), world.receiver.requests.length]).toEqual([0, 2]);
});

test('a job far past the limit is refused without being fetched, also behind another', async () => {
  const world = await createWorld();
  const good = () => ({ event: sampleEvent(), channels: [world.webhook(1)] });
  const huge = 'x'.repeat(13 * 2 ** 20);
  await world.inbox.addBulk([good(), huge, good()].map((data) => ({ name: 'tick', data })));
  const sent = async () =>
    Number(/total_net_output_bytes:(\d+)/.exec(await world.redis.client.info('stats'))![1]);
  const before = await sent();
  await world.startWorker();
  await world.drained();
  expect((await sent()) - before).toBeLessThan(huge.length);
  expect(await world.inbox.getFailed()).toMatchObject([{ failedReason: expect.stringContaining('8 MiB') }]);
  expect(world.receiver.requests).toHaveLength(2);
});

test('jobs that are read in batches keep their order, their own dates and their refusals', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  const events = Array.from({ length: 250 }, () => sampleEvent());
  const old = world.webhook(1, { url: world.receiver.url('/old') });
  await world.inbox.addBulk(
    events.flatMap((event, index) => [
      {
        name: 'good',
        data: { event, channels: [index % 2 ? old : 1] },
        opts: { timestamp: Date.now() - 60_000 },
      },
      ...(index % 50 === 0 ? [{ name: 'bad', data: {} }] : []),
    ]),
  );
  await world.startWorker();
  await world.drained();
  expect(world.receiver.to('/1').map(({ body }) => JSON.parse(body).id)).toEqual(events.map(({ id }) => id));
  expect(await world.inbox.getFailedCount()).toBe(5);
});

test('an inbox that has itself filled Redis is still read', async () => {
  const world = await createWorld();
  const { client } = world.redis;
  const { job, run } = sampleEvent({ type: 'job.run.succeeded', run: { ignored: 'x'.repeat(50_000) } });
  for (let id = 0; id < 400; id++) await world.inbox.add('run', { job, run: { ...run, id }, notify: [] });
  await world.inbox.add('last', { event: sampleEvent(), channels: [world.webhook(1)] });
  // Ballast, so that connections' buffers and loaded scripts are too small to move the share.
  await client.setrange('ballast', 40_000_000, 'x');
  const used = Number(/used_memory:(\d+)/.exec(await client.info('memory'))?.[1]);
  world.onEnd(() => client.config('SET', 'maxmemory', '0'));
  await client.config('SET', 'maxmemory', String(Math.round(used / 0.91)));
  await world.startWorker();
  await world.drained();
  expect([await world.inbox.getFailedCount(), world.receiver.requests.length]).toEqual([0, 1]);
});

test('the jobs of a batch alert once, lose their credentials, and end as their producer can see', async () => {
  const world = await createWorld();
  const connection = { host: '127.0.0.1', port: world.redis.port };
  const events = new QueueEvents('inbox', { connection, prefix: '{cronengine}', lastEventId: '0' });
  world.onEnd(() => events.close());
  const completed = new Set();
  events.on('completed', ({ jobId }) => completed.add(jobId));
  const reportOf = (id: number) =>
    report(1, id > 0, [{ channel: world.webhook(1, { secret: 'TOPSECRET' }) }], id);
  const jobs = await world.inbox.addBulk(
    Array.from({ length: 400 }, (_, id) => ({ name: 'run', data: reportOf(id) })),
  );
  const unique = { deduplication: { id: 'once' } };
  jobs.push(await world.inbox.add('run', reportOf(400), unique));
  await world.startWorker();
  await waitFor('every job to be heard of', () => completed.size === jobs.length);
  await world.drained();
  expect([await world.inbox.getCompletedCount(), world.receiver.requests.length]).toEqual([100, 1]);
  expect(await world.inbox.getDeduplicationJobId('once')).toBeNull();
  expect(await dumpRedis(world.redis.client)).not.toContain('TOPSECRET');
});

test('what BullMQ 5 adds to a paused inbox is counted, erased, and read after the older jobs', async () => {
  const world = await createWorld();
  const { notifier, inbox, redis } = world;
  const notify = [{ channel: world.webhook(1) }];
  await notifier.tenant('doomed').channels.put(world.webhook(1));
  await inbox.add('message', report(1, false, notify));
  await notifier.queues.pause('inbox');
  await inbox.add('message', { ...report(9, false, []), tenant: 'doomed' });
  await asAddedByBullmq5(redis.client, 1);
  expect(await notifier.queues.pause('inbox')).toMatchObject({ backlog: 2 });
  await notifier.tenants.erase('doomed');
  expect(await dumpRedis(redis.client)).not.toMatch(/"doomed"/);

  // More than one step of the resumption moves.
  const later = [report(2, true, notify), ...Array(1000).fill([]), report(3, false, notify)];
  await inbox.addBulk(later.map((data) => ({ name: 'message', data })));
  await asAddedByBullmq5(redis.client, later.length);
  expect(await notifier.queues.resume('inbox')).toMatchObject({ paused: false, backlog: 1003 });
  await world.startWorker();
  await world.drained();
  expect(await heardBy(notifier, 1)).toEqual(['1 job.failed', '2 job.recovered', '3 job.failed']);
});

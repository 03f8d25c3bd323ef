import { setTimeout as sleep } from 'node:timers/promises';
import { expect, jest, test } from '@jest/globals';
import { hold, jobKey, LONG_BACKOFF, settled } from '../dispatch/support.js';
import { startSlack } from '../support/stand-ins/index.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { useRelease } from './release.js';
import { report, taken } from './reports.js';
import { paste } from './runbook.js';

jest.setTimeout(150_000);

const createWorld = useWorld(['--appendonly', 'yes']);
const old = useRelease(1);

const JOBS = Number(process.env.TEST_RUNBOOK_JOBS ?? 10);
const BETWEEN_RUNS_MS = 200;

/** Cron jobs that fail and recover in turn, through one way in, and no faster than the fleet delivers. */
function startLoad(world: World, firstJob: number, send: (messages: unknown[]) => Promise<unknown>) {
  const jobs = Array.from({ length: JOBS }, (_, index) => firstJob + index);
  const channelOf = (job: number) => `${firstJob}-${job % 20}`;
  let [runs, isStopping] = [0, false];
  const running = (async () => {
    while (!isStopping) {
      runs++;
      await send(jobs.map((job) => report(job, runs, runs % 2 === 0, world.webhook(channelOf(job)))));
      await sleep(BETWEEN_RUNS_MS);
      const arrived = () => taken(world, `/${channelOf(firstJob)}`).filter((id) => parseInt(id) === firstJob);
      await waitFor('the run before to arrive', () => isStopping || arrived().length >= runs - 1, 60_000);
    }
  })();
  const stop = () => ((isStopping = true), running);
  world.onEnd(stop);
  return {
    stop,
    async twoMoreRuns() {
      const target = runs + 2;
      await waitFor('more runs', () => runs >= target, 60_000);
    },
    expectEachOnceInOrder() {
      for (const job of jobs) {
        expect(taken(world, `/${channelOf(job)}`).filter((id) => parseInt(id) === job)).toEqual(
          Array.from(
            { length: runs },
            (_, index) => `${job}_${index + 1}_${index % 2 ? 'recovered' : 'failed'}`,
          ),
        );
      }
    },
  };
}

test('an upgrade and a rollback under load lose nothing, repeat nothing and keep the order', async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '1000', NOTIFY_TIMEOUT_MS: '50000' });
  for (const firstJob of [0, 10_000])
    for (let channel = 0; channel < 20; channel++)
      world.receiver.on(`/${firstJob}-${channel}`, () => (world.receiver.requests.length % 20 ? 200 : 503));
  const libraries = {
    old: (messages: unknown[]) => old.enqueue(world, messages),
    new: (messages: unknown[]) => world.notifier.enqueue(messages),
  };
  let library = libraries.old;
  const first = await old.spawnWorker(world);
  const loads = [
    startLoad(world, 0, (messages) => world.inbox.add('runs', messages)),
    startLoad(world, 10_000, (messages) => library(messages)),
  ];
  const goOn = () => Promise.all(loads.map((load) => load.twoMoreRuns()));

  await goOn();
  const upgraded = await world.spawnWorker();
  await paste(world, 'readyz', { NEW_WORKER_URL: upgraded.url, OLD_WORKER_PID: String(first.pid) });
  expect(await first.exited).toBe(0);
  await goOn();
  library = libraries.new;
  expect(await paste(world, 'BGREWRITEAOF')).toContain('No problems found.');
  await goOn();

  library = libraries.old;
  const last = await old.spawnWorker(world);
  upgraded.child.kill('SIGTERM');
  expect(await upgraded.exited).toBe(0);
  await goOn();
  await Promise.all(loads.map((load) => load.stop()));
  await world.drained(60_000);

  for (const load of loads) load.expectEachOnceInOrder();
  expect(upgraded.output.stdout).toContain('"msg":"attempt"');
  expect(Math.min(first.attempts(), last.attempts())).toBeGreaterThan(0);
});

test('after a rollback, what was parked goes out, and what the first release does not know waits for an upgrade', async () => {
  const world = await createWorld({ ...LONG_BACKOFF, NOTIFY_TIMEOUT_MS: '100000' });
  const { notifier, redis } = world;
  const everyRun = { on: ['job.run.succeeded'] };
  world.receiver.on('/down', () => 503);
  const held = hold(world, '/slow');

  // Told, in line, backing off, behind an older one, and cancelled.
  const worker = await world.startWorker();
  const [, , , , cancelled] = await notifier.enqueue([
    report(1, 1, false, world.webhook('told')),
    ...[1, 2, 3, 4].map((run) => report(2, run, true, world.webhook('slow'), everyRun)),
    report(3, 1, false, world.webhook('down')),
    report(3, 2, true, 'down'),
  ]);
  await waitFor('the early attempt', () => world.receiver.to('/down').length === 2);
  await settled(world, 1, held);
  await notifier.deliveries.cancel(cancelled.delivery_id!);
  const stopped = worker.stop();
  await waitFor(
    'the worker to leave',
    async () => (await redis.client.zcard('{cronengine}:fleet:workers')) === 0,
  );
  held.release();
  await stopped;
  for (const path of ['/slow', '/down']) world.receiver.on(path, () => 200);

  const [ofTenant, ofNewType, withNewField] = await notifier.enqueue([
    { ...report(4, 1, false, world.webhook('own')), tenant: 'acme' },
    report(5, 1, false, { id: 'push', type: 'ntfy', url: world.receiver.url('/push') }),
    report(6, 1, false, world.webhook('headers', { headers: { 'x-team': 'ops' } })),
  ]);
  await world.stream(report(7, 1, false, world.webhook('streamed')));
  const refused = await world.inbox.addBulk(
    [
      { ...report(8, 1, false, 'own'), tenant: 'acme' },
      { ...report(8, 1, false, 'told'), traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01` },
      report(8, 1, false, 'told', { recover_after: 2 }),
    ].map((data) => ({ name: 'run', data })),
  );
  await world.inbox.add(
    'run',
    report(11, 1, false, { id: 'new', type: 'ntfy', url: world.receiver.url('/new') }),
  );
  await notifier.queues.pause('deliveries');

  const rolledBack = await old.spawnWorker(world);
  for (const job of refused) await waitFor('it to be refused', () => job.isFailed());
  await old.enqueue(world, [
    report(1, 2, true, 'told'),
    report(9, 1, false, 'told'),
    report(10, 1, false, world.webhook('down', { url: world.receiver.url('/down#mended') })),
  ]);
  expect(rolledBack.attempts()).toBe(0);
  expect(await paste(world, 'queues resume')).toMatch(/inbox +running +1 /);
  await waitFor('what it knows', () => taken(world, '/slow').length + taken(world, '/down').length === 6);
  for (const receipt of [ofTenant, ofNewType, withNewField])
    await waitFor('it to be put off', () => redis.client.hget(jobKey(receipt), 'failedReason'));
  expect(await old.run(world, ['deliveries', 'list'])).toHaveProperty('error');
  await notifier.channels.update('headers', { headers: null });
  await world.finished(withNewField);
  expect((await notifier.deliveries.list({ job: 11 })).items).toMatchObject([
    { reason: { code: 'invalid_channel' } },
  ]);
  await rolledBack.stop();
  expect(['/own', '/streamed'].flatMap((path) => world.receiver.to(path))).toEqual([]);
  expect(taken(world, '/told').sort()).toEqual(['1_1_failed', '1_2_recovered', '9_1_failed']);
  expect(taken(world, '/down').filter((id) => id.startsWith('3_'))).toEqual(['3_1_failed', '3_2_recovered']);

  await world.startWorker();
  await notifier.enqueue(report(9, 2, true, 'told'));
  await world.drained();
  expect(
    await Promise.all([ofTenant, ofNewType, cancelled].map((each) => world.finished(each))),
  ).toMatchObject([
    { state: 'delivered' },
    { state: 'delivered' },
    { state: 'failed', reason: { code: 'cancelled' }, attempts: [] },
  ]);
  expect(['/own', '/streamed', '/slow'].map((path) => taken(world, path).sort())).toEqual([
    ['4_1_failed'],
    ['7_1_failed'],
    [1, 2, 3].map((run) => `2_${run}_run_succeeded`),
  ]);
  expect(taken(world, '/told').at(-1)).toBe('9_2_recovered');
});

test('after a rollback, what waited for a digest or for its host goes singly, and what a digest told is not repeated', async () => {
  const world = await createWorld({ NOTIFY_TIMEOUT_MS: '3000' });
  const { notifier, redis } = world;
  const slack = await startSlack(world.certificate);
  world.onEnd(slack.stop);
  const chat = { id: 'chat', ...slack.createChannel().definition, digest: true };
  const alerts = (from: number, channel: (job: number) => unknown, length = 8) =>
    notifier.enqueue(
      Array.from({ length }, (_, index) => report(from + index, 1, false, channel(from + index))),
    );
  const read = (receipts: { delivery_id: string | null }[]) =>
    Promise.all(receipts.map(({ delivery_id }) => notifier.deliveries.get(delivery_id!)));

  const told = await alerts(0, () => chat);
  const worker = await world.startWorker({}, { ports: { [slack.host]: slack.port } });
  await world.drained();
  expect(slack.accepted.length).toBeLessThan(told.length);
  hold(world, ...Array.from({ length: 24 }, (_, index) => `/${100 + index}`));
  const crowded = await alerts(100, (job) => world.webhook(job), 24);
  await waitFor('a line for the host', () => redis.client.hlen('{cronengine}:gate:fleet:places'));
  slack.script(new URL(chat.url).pathname, slack.answers.retry(3), 1);
  const untold = await alerts(200, () => 'chat');
  await waitFor('the pause', async () => (await read(untold)).some(({ attempts }) => attempts.length > 0));
  // Its attempts time out. A quick answer would let the host's whole line go.
  await worker.stop();
  for (const { channel_id } of crowded) world.receiver.on(`/${channel_id}`, () => 200);
  expect((await read(crowded)).map(({ waiting }) => waiting?.reason)).toContain('busy');

  // The old release cannot be sent to the stand-in's port, so its attempts end at the name.
  world.dns.answers.set(slack.host, 'nxdomain');
  await old.spawnWorker(world, { NOTIFY_MAX_ATTEMPTS: '1' });
  await Promise.all(crowded.map((receipt) => world.finished(receipt)));
  await waitFor('the chat to be put off', async () =>
    (await Promise.all(untold.map((each) => redis.client.hget(jobKey(each), 'failedReason')))).some(
      (reason) => reason?.startsWith('Waiting, not failed'),
    ),
  );
  await paste(world, 'channels update', { CHANNEL: 'chat' });
  await world.drained(50_000);
  expect(await read(untold)).toMatchObject(
    untold.map(() => ({ reason: { code: 'dns_error' }, digest_id: null })),
  );
  expect((await read(told)).map(({ state, attempts }) => [state, attempts.length])).toEqual(
    told.map(() => ['delivered', 1]),
  );
  expect(crowded.flatMap(({ channel_id }) => taken(world, `/${channel_id}`))).toEqual(
    crowded.map(({ channel_id }) => `${channel_id}_1_failed`),
  );
});

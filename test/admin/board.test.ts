import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { appRoutes } from '@bull-board/api/dist/routes.js';
import { expect, jest, test } from '@jest/globals';
import { hold, LONG_BACKOFF, send, settled } from '../dispatch/support.js';
import { sampleEvent } from '../support/events.js';
import { projectRoot } from '../support/processes.js';
import { dumpRedis } from '../support/redis.js';
import { damageInboxJob, damageInboxOptions, damageInboxScheduler } from '../support/stored.js';
import { useWorld, type World } from '../support/world.js';
import { deliver, openAdmin } from './admin.js';

const createWorld = useWorld();
const QUEUES = '/board/api/queues';
const SECRET = 'TOPSECRET';

const actionsLogged = ({ logs }: World) =>
  logs.map((line) => JSON.parse(line)).filter(({ msg }) => msg === 'board action');

/** Each of Bull Board's own routes, filled in for one job. */
function boardRoutes(queue: string, id: string, status = 'failed') {
  return appRoutes.api.map(({ method, route }) => {
    const path = route
      .replace(':queueName', queue)
      .replace(':queueStatus', status)
      .replace(/:\w+/, encodeURIComponent(id));
    return `${method.toUpperCase()} /board${path}`;
  });
}

test('no route shows a credential of a job that no worker has read, wherever its producer put it', async () => {
  const world = await createWorld();
  const { call } = await openAdmin(world);
  const url = world.receiver.url(`/${SECRET}`);
  const message = { event: sampleEvent(), channels: [world.webhook(1, { url, secret: SECRET })] };
  const plain = await world.inbox.add(url, message, {
    deduplication: { id: SECRET },
    telemetry: { metadata: SECRET },
  });
  await Promise.all([plain.log(SECRET), plain.updateProgress({ url })]);
  const broken = await world.inbox.add('message', {});
  await damageInboxJob(world.redis.client, broken.id!, `${SECRET} is not JSON`);
  const repeated = await world.inbox.upsertJobScheduler(
    'nightly',
    { every: 86_400_000 },
    { name: url, data: message },
  );
  const misplaced = await world.context.queues.deliveries.add(url, message);

  let shown = '';
  for (const { queueName, id } of [plain, broken, repeated, misplaced]) {
    for (const route of boardRoutes(queueName, id).filter((each) => each.startsWith('GET'))) {
      const { status, text } = await call(`${route}?activeQueue=${queueName}`);
      expect([route, status]).toEqual([route, 200]);
      shown += text;
    }
  }
  expect(shown).not.toContain(SECRET);
  expect((await call(`GET ${QUEUES}/inbox/${plain.id}`)).body.job).toMatchObject({
    name: 'event · Nightly invoice sync',
    data: {
      event: message.event,
      channels: [{ id: 1, type: 'webhook', url: '[hidden]', secret: '[hidden]' }],
    },
  });
  const { jobs } = (await call(`GET ${QUEUES}?activeQueue=inbox`)).body.queues.find(
    ({ name }) => name === 'inbox',
  );
  expect(jobs).toContainEqual(expect.objectContaining({ id: broken.id, data: '[not JSON]' }));
  expect((await call('GET /board/api/job-schedulers')).body.schedulers[0].template.data.channels[0].url).toBe(
    '[hidden]',
  );

  await damageInboxScheduler(world.redis.client, 'nightly', SECRET);
  await damageInboxOptions(world.redis.client, plain.id!, SECRET);
  const answers = [
    await call('GET /board/api/job-schedulers'),
    await call(`GET ${QUEUES}/inbox/${plain.id}`),
  ];
  expect([...answers.map(({ text }) => text), ...world.logs].join()).not.toContain(SECRET);
});

test('refuses every change that it does not offer', async () => {
  const world = await createWorld();
  const worker = await world.startWorker();
  const { call } = await openAdmin(world);
  const refused = await world.inbox.add('message', {});
  const { id } = await deliver(world, 1, 404);
  await deliver(world, 2, 200);
  await world.drained();
  await worker.stop();
  const waiting = await world.inbox.add('message', {});
  const [pending] = await world.notifier.enqueue({ event: sampleEvent(), channels: [1] });
  const changes = (...where) => boardRoutes(...where).filter((route) => !/^GET|(pause|resume)$/.test(route));

  // Otherwise a key that expires meanwhile would count as a change.
  for (const key of await world.redis.client.keys('*')) await world.redis.client.persist(key);
  const before = await dumpRedis(world.redis.client);
  for (const route of [
    ...changes('deliveries', id).filter(
      (each) => !/retry|job-schedulers.*remove/.test(each) && !each.endsWith(`${id}/promote`),
    ),
    ...changes('inbox', waiting.id, 'wait'),
    ...changes('inbox', refused.id).filter((each) => !/clean|retry\/failed/.test(each)),
    `PUT ${QUEUES}/deliveries/retry/completed`,
  ]) {
    expect([route, (await call(route, { data: {}, jobData: {} })).status]).toEqual([route, 403]);
  }
  expect((await call(`PUT ${QUEUES}/inbox/${refused.id}/retry`)).body.message).toContain(
    'loses its credentials',
  );
  expect((await call(`PUT ${QUEUES}/inbox/retry/failed`)).body).toEqual({ retried: 0, skipped: 1 });
  const early = await call(`PUT ${QUEUES}/deliveries/${pending.delivery_id}/retry`);
  expect([early.status, early.body.message]).toEqual([409, expect.stringContaining('still pending')]);
  const linesOf = (dump: string) => dump.split('\n').sort();
  expect(linesOf(await dumpRedis(world.redis.client))).toEqual(linesOf(before));
});

test('refused inbox jobs show their reason, and can be cleaned one by one or all at once', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  const first = await world.inbox.add('message', {});
  await world.inbox.add('message', {});
  await world.drained();
  expect((await call(`GET ${QUEUES}/inbox/${first.id}`)).body.job.failedReason).toMatch(/^A message must be/);
  expect((await call(`PUT ${QUEUES}/inbox/${first.id}/clean`)).status).toBe(204);
  expect(await world.inbox.getFailedCount()).toBe(1);

  // "Clean all" spares the last five seconds.
  const clock = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 10_000);
  world.onEnd(() => clock.mockRestore());
  expect((await call(`PUT ${QUEUES}/inbox/clean/failed`)).status).toBe(200);
  expect(await world.inbox.getFailedCount()).toBe(0);
});

test('an inbox job says that a channel was refused, whether it was read first or with others', async () => {
  const world = await createWorld();
  const { call } = await openAdmin(world);
  await world.notifier.channels.put(world.webhook(1));
  for (const channels of [[1, 99], [1], [1, { id: 2, type: 'slack' }], [99]])
    await world.inbox.add('message', { event: sampleEvent(), channels });
  await world.startWorker();
  await world.drained();

  const { queues } = (await call(`GET ${QUEUES}?activeQueue=inbox&status=completed`)).body;
  const shown = queues[1].jobs
    .sort((left, right) => left.id - right.id)
    .map(({ groupId, isFailed, failedReason }) => (isFailed ? `${groupId}: ${failedReason}` : groupId));
  const refusedAs = (code: string) =>
    expect.stringMatching(`^channel refused: A channel was refused as ${code}\\.`);
  expect(shown).toEqual([
    refusedAs('unknown_channel'),
    undefined,
    refusedAs('invalid_channel'),
    refusedAs('unknown_channel'),
  ]);
});

test('retry all is a bulk replay, with fresh attempts, that counts all that it leaves', async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2' });
  await world.startWorker();
  const { call } = await openAdmin(world);
  await deliver(world, 1, 404);
  await deliver(world, 1, 200, sampleEvent({ type: 'job.recovered' }));
  const { id } = await deliver(world, 2, 503);
  await world.notifier.channels.test(2);
  const tried = world.receiver.to('/2').length;

  expect((await call(`PUT ${QUEUES}/deliveries/retry/failed`)).body).toEqual({ retried: 1, skipped: 2 });
  await world.drained();
  expect([world.receiver.to('/1').length, world.receiver.to('/2').length]).toEqual([2, tried + 2]);
  expect((await call(`GET ${QUEUES}/deliveries/${id}/logs`)).body).toHaveLength(4);
});

test.each([
  [404, 200],
  [200, 200],
  [404, 404],
])('an alert that got %i, whose recovery got %i, is marked and not retried', async (first, second) => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  const { id } = await deliver(world, 1, first);
  await deliver(world, 1, second, sampleEvent({ type: 'job.recovered' }));

  const { job } = (await call(`GET ${QUEUES}/deliveries/${id}`)).body;
  expect(job).toMatchObject({ groupId: 'would mislead', name: expect.stringContaining('may mislead') });
  const { status, body } = await call(`PUT ${QUEUES}/deliveries/${id}/retry`);
  expect([status, body.message]).toEqual([409, expect.stringContaining('may mislead')]);
  expect(world.receiver.requests).toHaveLength(2);
});

test('every language says what our actions do, and keeps the rest of its own words', async () => {
  const { call } = await openAdmin(await createWorld());
  const languages = readdirSync(join(projectRoot, 'node_modules/@bull-board/ui/dist/static/locales'));
  const translations = JSON.parse(
    readFileSync(join(projectRoot, 'src/admin/board/translations.json'), 'utf8'),
  );
  const [cancels, sayings] = [new Set(), new Set()];
  for (const language of languages) {
    const { JOB, QUEUE, CONFIRM } = (await call(`GET /board/static/locales/${language}/messages.json?v=1`))
      .body;
    const toasts = Object.entries(QUEUE.ACTIONS.TOAST).filter(([key]) => !key.includes('PENDING'));
    expect(toasts.length).toBeGreaterThan(2);
    const { done, skipped } = translations[language.slice(0, 2)];
    for (const [key, text] of toasts) expect(text).toBe(key.includes('SKIPPED') ? skipped : done);
    expect(skipped).toContain('{{count}}');
    sayings.add(skipped);
    expect(JOB.ACTIONS.CONFIRM.CLEAN).toContain('is cancelled');
    cancels.add(CONFIRM.CANCEL_BTN);
  }
  expect(sayings.size).toBe(new Set(languages.map((language) => language.slice(0, 2))).size);
  expect(cancels).toContain('Abbrechen');
});

test('retrying a delivery whose definition was refused keeps that cause until the channel is stored', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  const { deliveries, channels } = world.notifier;
  await world.inbox.add('message', {
    event: sampleEvent(),
    channels: [world.webhook(1, { url: 'https://10.0.0.1/hook' }), { id: 2, type: 'slack' }],
  });
  await world.drained();
  const reasons = async () => (await deliveries.list()).items.map(({ reason }) => reason);
  const before = await reasons();
  expect(before).toMatchObject([{ code: 'invalid_channel' }, { code: 'blocked_destination' }]);

  expect((await call(`PUT ${QUEUES}/deliveries/retry/failed`)).body.retried).toBe(2);
  await world.drained();
  expect(await reasons()).toEqual(before);

  await channels.put(world.webhook(1));
  await call(`PUT ${QUEUES}/deliveries/retry/failed`);
  await world.drained();
  expect(await reasons()).toEqual([before[0], null]);
});

test('pauses and resumes one queue or both, and logs it', async () => {
  const world = await createWorld();
  const { call } = await openAdmin(world);
  for (const [path, paused] of [
    ['inbox/pause', ['inbox']],
    ['pause', ['deliveries', 'inbox']],
    ['inbox/resume', ['deliveries']],
    ['resume', []],
  ]) {
    expect((await call(`PUT ${QUEUES}/${path}`)).status).toBe(204);
    const queues = await world.notifier.queues.list();
    expect(queues.filter((queue) => queue.paused).map(({ name }) => name)).toEqual(paused);
  }
  await call(`PUT ${QUEUES}/${SECRET}/${SECRET}/promote`);
  expect(actionsLogged(world)).toMatchObject([
    { action: 'pause', queue: 'inbox', status: 204 },
    { action: 'pause' },
    { action: 'resume', queue: 'inbox' },
    { action: 'resume' },
    { action: 'promote', status: 403 },
  ]);
  expect(world.logs.join()).not.toContain(SECRET);
});

test('remove cancels a delivery in line, which keeps its record, but not one that is being sent', async () => {
  const world = await createWorld({ ...LONG_BACKOFF, NOTIFY_CHANNEL_CONCURRENCY: '1' });
  const held = hold(world, '/1');
  await world.startWorker();
  const { call } = await openAdmin(world);
  const [first, second] = await send(world, world.webhook(1), 2);
  await settled(world, 1, held);
  const [sending, inLine] = [first, second].map(({ delivery_id }) => `${QUEUES}/deliveries/${delivery_id}`);
  expect((await call(`GET ${inLine}`)).body).toMatchObject({
    status: 'prioritized',
    job: { name: expect.stringMatching(/\nIts channel, host or tenant has no free slot\.$/), delay: 0 },
  });

  expect(await call(`PUT ${sending}/clean`)).toMatchObject({
    status: 409,
    body: { message: expect.stringContaining('being sent') },
  });
  expect((await call(`PUT ${inLine}/clean`)).status).toBe(204);
  held.release();
  await world.drained();
  expect((await world.finished(second)).reason?.code).toBe('cancelled');
  expect(world.receiver.requests).toHaveLength(1);
  expect((await call(`PUT ${sending}/promote`)).status).toBe(409);
  expect(actionsLogged(world)).toMatchObject([
    { action: 'clean', delivery_id: first.delivery_id, status: 409 },
    { action: 'clean', delivery_id: second.delivery_id, status: 204 },
    { action: 'promote', delivery_id: first.delivery_id, status: 409 },
  ]);
});

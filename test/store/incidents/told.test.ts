import { expect, test } from '@jest/globals';
import { startSlack } from '../../support/stand-ins/index.js';
import { useWorld, type World } from '../../support/world.js';
import { heardBy, noticesOf, report, scheduler, sendBy, WAYS } from './support.js';

const createWorld = useWorld();

/** Each breaks channel 1, starts a worker, and gives the way to mend it. */
const troubles: Record<string, (world: World) => Promise<() => unknown>> = {
  async 'a 404, until the URL is mended'(world) {
    await answering(404)(world);
    return () => world.notifier.channels.put(world.webhook(1, { url: world.receiver.url('/mended') }));
  },
  'a 401 during a deploy': answering(401),
  'a 400': answering(400),
  'retries that are used up': answering(503),
  async 'a disabled channel'(world) {
    await answering(200)(world);
    await world.notifier.channels.disable(1);
    return () => world.notifier.channels.enable(1);
  },
  async 'an archived Slack channel'(world) {
    const slack = await startSlack(world.certificate);
    world.onEnd(slack.stop);
    await world.startWorker({}, { ports: { [slack.host]: slack.port } });
    const { definition, target } = slack.createChannel();
    // For one request, so that it is unarchived where we cannot see.
    slack.script(target, slack.answers.gone);
    await world.notifier.channels.put({ id: 1, ...definition });
    return () => undefined;
  },
};

function answering(status: number) {
  return async (world: World) => {
    await world.startWorker();
    await world.notifier.channels.put(world.webhook(1));
    world.receiver.on('/1', () => status);
    return () => world.receiver.on('/1', () => 200);
  };
}

// The rules are the same by every way in, so the tests share the ways out among them.
test.each(Object.keys(troubles).map((trouble, index) => [trouble, WAYS[index % WAYS.length]] as const))(
  'after %s, the channel is told by the first failed run through the %s after the mend',
  async (trouble, way) => {
    const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2' });
    const mend = await troubles[trouble](world);
    const run = scheduler(world, way, [{ channel: 1 }]);
    await run('F');
    expect((await world.notifier.incidents.get(7)).channels).toEqual([{ channel_id: '1', told: false }]);
    await mend();
    await run('FF');
    expect(await world.notifier.incidents.get(7)).toMatchObject({
      job_id: 7,
      job_name: 'Nightly invoice sync',
      failures: 3,
      started_at: '2026-07-25T00:01:00Z',
      channels: [{ channel_id: '1', told: true }],
    });
    await run('S');
    expect(await heardBy(world.notifier, 1)).toEqual([
      expect.stringMatching(/^[12] job.failed$/),
      '4 job.recovered',
    ]);
  },
);

test('a dead URL gets six requests over 40 failed runs, is failing since the first, and still gets the recovery', async () => {
  const world = await createWorld({ NOTIFY_BACKOFF_BASE_MS: '3600000' });
  const mend = await answering(410)(world);
  const run = scheduler(world, 'library', [{ channel: 1 }]);
  await run('F'.repeat(40));
  expect(world.receiver.requests.map(({ body }) => JSON.parse(body).run.id)).toEqual([1, 2, 4, 8, 16, 32]);
  const [failing, ...others] = await noticesOf(world.notifier);
  const reason = { code: 'http_status', message: 'The receiver answered HTTP 410.' };
  expect(await world.notifier.channels.get(1)).toMatchObject({
    status: 'failing',
    reason,
    status_since: failing.at,
    last_success_at: null,
  });
  expect(others.map(({ type }) => type)).toEqual(Array(6).fill('delivery.failed'));

  mend();
  await run('S');
  expect(await heardBy(world.notifier, 1)).toEqual(['41 job.recovered']);
  const { at } = (await noticesOf(world.notifier)).at(-1)!;
  expect(await world.notifier.channels.get(1)).toMatchObject({
    status: 'active',
    reason: null,
    status_since: at,
    last_success_at: at,
  });
});

test('the success of an earlier run ends nothing, and the failure of one still counts', async () => {
  const world = await createWorld();
  await answering(200)(world);
  const rules = [{ channel: 1 }];
  const sameSecond = (runId: number) => ({
    ...report(runId, true, rules),
    run: { ...report(20, true, rules).run, id: runId },
  });
  await sendBy(world, 'inbox', [
    report(20, false, rules),
    report(10, true, rules),
    report(5, false, rules),
    report(11, true, rules),
    sameSecond(9),
  ]);
  await world.drained();
  expect([await heardBy(world.notifier, 1), (await world.notifier.incidents.get(7)).failures]).toEqual([
    ['20 job.failed'],
    2,
  ]);
  await sendBy(world, 'inbox', [sameSecond(100), report(6, false, rules)]);
  await world.drained();
  expect(await heardBy(world.notifier, 1)).toEqual([
    '20 job.failed',
    '100 job.recovered',
    '6 job.failed',
    '100 job.recovered',
  ]);
});

test('with recover_after a job that fails by turns gives one alert and one recovery, and other channels are as without it', async () => {
  const world = await createWorld();
  await world.startWorker();
  const rules = [{ recover_after: 3 }, {}, { threshold: 2 }].map((rule, id) => ({
    channel: world.webhook(id),
    ...rule,
  }));
  await scheduler(world, 'stream', rules)('FSFSSFFSSSS');
  const heard = (path: string) =>
    world.receiver
      .to(path)
      .map(({ body }) => JSON.parse(body))
      .map(
        ({ run, type, incident }) =>
          `${run.id} ${type} ${incident.failures} ${incident.started_at.slice(14, 16)}`,
      );
  expect(heard('/0')).toEqual(['1 job.failed 1 01', '10 job.recovered 4 01']);
  expect(JSON.parse(world.receiver.to('/0')[1].body).incident.in_a_row).toBe(2);
  expect(heard('/1')).toEqual([
    '1 job.failed 1 01',
    '2 job.recovered 1 01',
    '3 job.failed 1 03',
    '4 job.recovered 1 03',
    '6 job.failed 1 06',
    '8 job.recovered 2 06',
  ]);
  expect(heard('/2')).toEqual(['7 job.failed 2 06', '8 job.recovered 2 06']);
  expect((await world.notifier.incidents.list()).items).toEqual([]);
});

test('open incidents are listed newest first, and one that is closed sends nothing and starts afresh', async () => {
  const world = await createWorld();
  await answering(200)(world);
  const { incidents } = world.notifier;
  const jobIds = [Number.MAX_SAFE_INTEGER, ...Array(150).keys()];
  await sendBy(
    world,
    'inbox',
    jobIds.map((jobId) => report(1, false, jobId === 7 ? [{ channel: 1 }] : [], jobId)),
  );
  await world.drained();
  const first = await incidents.list({ limit: 120 });
  const second = await incidents.list({ limit: 31, cursor: first.next_cursor! });
  expect([...first.items, ...second.items].map(({ job_id }) => job_id)).toEqual(jobIds.toReversed());
  expect(second.next_cursor).toBeNull();

  await incidents.close('7');
  for (const call of [incidents.get, incidents.close])
    await expect(call(7)).rejects.toMatchObject({ code: 'not_found' });
  await expect(incidents.get('seven')).rejects.toMatchObject({ code: 'invalid_request' });
  await sendBy(world, 'inbox', [
    report(1, false, [{ channel: 1 }]),
    report(2, true, [{ channel: 1 }]),
    report(3, false, [{ channel: 1 }]),
  ]);
  await world.drained();
  expect(await heardBy(world.notifier, 1)).toEqual(['1 job.failed', '3 job.failed']);
});

test.each(WAYS)('through the %s, every log line about a delivery names its job and event', async (way) => {
  const world = await createWorld();
  await answering(404)(world);
  await scheduler(world, way, [{ channel: 1 }, { channel: 'unknown' }])('F');
  const lines = world.logs.map((line) => JSON.parse(line)).filter(({ delivery_id }) => delivery_id);
  expect(lines.map(({ msg, job_id, event_id }) => [msg, job_id, event_id]).sort()).toEqual(
    ['attempt', ...(way === 'library' ? [] : ['channel refused']), 'not sent'].map((msg) => [
      msg,
      7,
      'evt_7_1_failed',
    ]),
  );
});

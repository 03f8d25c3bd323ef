import { expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { rotateKeys } from '../../src/store/channels/rotation.js';
import { sampleEvent } from '../support/events.js';
import { report } from '../support/reports.js';
import { kit } from '../support/stand-ins/pagerduty.js';
import { formerDefinitions } from '../support/stored.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();
const [OLD, NEW, THIRD] = ['a', 'b', 'c'].map((letter) => letter.repeat(32));
const pager = (routing_key: string) => ({ id: 'pager', type: 'pagerduty', routing_key });

/** Job 7 is down, and has an alert at the old key. */
async function openAlert(settings = {}) {
  const world = await createWorld(settings);
  const [us, eu] = [await kit.start(world.certificate), await kit.start(world.certificate)];
  world.onEnd(() => Promise.all([us.stop(), eu.stop()]));
  const ports = { [us.host]: us.port, 'events.eu.pagerduty.com': eu.port };
  const worker = await world.startWorker({}, { ports });
  let runId = 0;
  const run = async (success: boolean, channel: unknown = 'pager', jobId = 7) =>
    (await world.notifier.enqueue(report(jobId, ++runId, success, channel)))[0];
  const openAt = () => [...us.openAlerts].map((alert) => alert.split(' ')[0]).sort();
  async function moveTo(key: string) {
    await world.notifier.channels.update('pager', { routing_key: key });
    await waitFor('the new key to be alerted', () => openAt().includes(key));
  }
  await world.finished(await run(false, pager(OLD)));
  return { ...world, us, eu, ports, worker, run, openAt, moveTo };
}

test('a recovery resolves the alert at every key that had it, and a later incident goes only to the present one', async () => {
  const { us, run, openAt, moveTo, finished, drained } = await openAlert();
  await moveTo(NEW);
  await run(false, pager(THIRD));
  await drained();
  expect(openAt()).toEqual([OLD, NEW, THIRD]);
  expect([(await finished(await run(true))).state, openAt()]).toEqual(['delivered', []]);

  await run(false, 'pager', 8);
  await finished(await run(true, 'pager', 8));
  expect([OLD, NEW, THIRD].map((key) => us.requestsTo(key).length)).toEqual([2, 2, 4]);
});

test('a new region is a new address, and a close resolves both', async () => {
  const { notifier, us, eu, drained } = await openAlert();
  await notifier.channels.put({ ...pager(OLD), region: 'eu' });
  await waitFor('the new region to be alerted', () => eu.openAlerts.size === 1);
  await notifier.incidents.close(7);
  await drained();
  expect([us.openAlerts.size, eu.openAlerts.size]).toEqual([0, 0]);
});

test("a producer's own recovery reaches the old key too, and a key that is back gets it once", async () => {
  const { notifier, us, finished } = await openAlert();
  const send = async (type: string, key: string) =>
    finished(
      (await notifier.enqueue({ event: sampleEvent({ type, job: { id: 8 } }), channels: [pager(key)] }))[0],
    );
  await send('job.failed', NEW);
  await send('job.recovered', OLD);
  const resolved = us.accepted.filter(({ payload }) => payload.event_action === 'resolve');
  expect(resolved.map(({ target }) => target).sort()).toEqual([OLD, NEW]);
});

test('a key that was left several times gets the recovery once', async () => {
  const { notifier, us, run, finished, drained, worker, startWorker, ports } = await openAlert();
  await worker.stop();
  for (const key of [NEW, OLD, NEW, OLD, NEW]) await notifier.channels.put(pager(key));
  await startWorker({}, { ports });
  await drained();
  await finished(await run(true));
  const resolved = us.accepted.filter(({ payload }) => payload.event_action === 'resolve');
  expect(resolved.map(({ target }) => target).sort()).toEqual([OLD, NEW]);
});

test('an old key that is revoked is tried once, and costs the channel nothing', async () => {
  const { notifier, us, run, moveTo, finished, logs } = await openAlert();
  us.script(OLD, { status: 400, body: `Invalid routing key ${OLD}` }, Infinity);
  await moveTo(NEW);
  expect(await finished(await run(true))).toMatchObject({ state: 'delivered' });
  expect(await notifier.channels.get('pager')).toMatchObject({ status: 'active', last_failure: null });
  expect(us.requestsTo(OLD)).toHaveLength(2);
  expect(logs.join()).toContain('not resolved at a former address');
  expect(logs.join()).not.toContain(OLD);
});

test.each([
  [2, []],
  [Infinity, [OLD]],
])('an old key that fails %d times is tried again while attempts last', async (times, left) => {
  const { notifier, us, run, openAt, moveTo, finished } = await openAlert({ NOTIFY_MAX_ATTEMPTS: '3' });
  us.script(OLD, us.answers.outage, times);
  await moveTo(NEW);
  expect([(await finished(await run(true))).state, openAt()]).toEqual(['delivered', left]);
  expect(us.requestsTo(OLD)).toHaveLength(1 + 3);
  expect(await notifier.channels.get('pager')).toMatchObject({ status: 'active', last_failure: null });
});

test("an old key that is failing does not hold up the job's next alert, and gets the next recovery", async () => {
  const HOUR = '3600000';
  const { notifier, us, run, openAt, moveTo, finished } = await openAlert({
    NOTIFY_BACKOFF_BASE_MS: HOUR,
    NOTIFY_BACKOFF_MAX_MS: HOUR,
  });
  us.script(OLD, us.answers.outage, Infinity);
  await moveTo(NEW);
  const { delivery_id } = await run(true);
  await waitFor('its attempt', async () => (await notifier.deliveries.get(delivery_id)).attempts.length > 0);
  expect(openAt()).toEqual([OLD]);
  await finished(await run(false));
  expect(openAt()).toEqual([OLD, NEW]);
  us.clearScript(OLD);
  await finished(await run(true));
  expect(openAt()).toEqual([]);
});

test.each(['before', 'during'])(
  'a key left %s a rotation of the keys that seal it outlasts that',
  async (when) => {
    const { environment, worker, startWorker, connect, ports, openAt, finished, redis } = await openAlert();
    await worker.stop();
    const key = generateKey();
    const keys = { NOTIFY_ENCRYPTION_KEYS: `${key},${environment.NOTIFY_ENCRYPTION_KEYS}` };
    const [{ notifier }, { context }] = [connect(keys), connect(keys)];
    const move = () => notifier.channels.put(pager(NEW));
    if (when === 'before') await move();
    await context.use(async () => {
      // The rotation's write, which follows its read on one connection, waits behind the pop.
      const rotation = rotateKeys(context.store, context.keyring);
      const popped = context.store.redis.blpop('go', 0);
      await waitFor('the read', async () => (await redis.client.client('LIST')).includes('cmd=blpop'));
      await move();
      await redis.client.lpush('go', 1);
      await Promise.all([rotation, popped]);
    });
    await startWorker({ NOTIFY_ENCRYPTION_KEYS: key }, { ports });
    await finished((await notifier.enqueue(report(7, 2, true, 'pager')))[0]);
    expect(openAt()).toEqual([]);
  },
);

test('few old keys are kept, for a limited time, and they go with their type, channel or tenant', async () => {
  const { notifier, redis } = await createWorld();
  const kept = () => formerDefinitions(redis.client);
  for (const remove of [
    () => notifier.tenant('acme').channels.put({ id: 'pager', type: 'webhook', url: 'https://example.com/' }),
    () => notifier.tenant('acme').channels.delete('pager'),
    () => notifier.tenants.erase('acme'),
  ]) {
    const { channels } = notifier.tenant('acme');
    await channels.put(pager(OLD));
    await channels.update('pager', { severity: 'info' });
    expect(await kept()).toEqual([]);
    for (const digit of '1234567') await channels.put(pager(digit.repeat(32)));
    expect(await kept()).toEqual([{ count: 5, days: 90 }]);
    await remove();
    expect(await kept()).toEqual([]);
  }
});

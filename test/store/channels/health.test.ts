import { expect, test } from '@jest/globals';
import { DELIVERED, GONE, REFUSED, RETRY, slack, useDispatcher, webhook } from '../../dispatch/direct.js';
import { noticesOf, report, senderBy } from '../incidents/support.js';

const openDispatcher = useDispatcher();

/** Channel `a` of the tenant `acme`, and a way to have its next messages answered. */
async function open(definition = webhook('a')) {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
  await direct.put({ ...definition, tenant: 'acme' });
  const { channels } = direct.notifier.tenant('acme');
  async function answer(...outcomes) {
    for (const outcome of outcomes) {
      direct.pass(10_000);
      await direct.accept('a', 'job.run.failed', 7, 'acme');
      await direct.answer((await direct.run())[0], outcome);
    }
    return channels.get('a');
  }
  const notices = async () =>
    (await noticesOf(direct.notifier)).map(({ type, reason }) => `${type} ${reason?.code}`);
  return { direct, channels, answer, notices };
}

test('switching a dead channel or its tenant off and on changes nothing of its health', async () => {
  const { direct, channels, answer, notices } = await open(slack('a'));
  const dead = await answer(GONE);
  expect(dead.health).toEqual({ status: 'gone', since: dead.status_since, reason: dead.reason });
  direct.pass(5000);
  const { status_since } = await channels.disable('a');
  expect(Date.parse(status_since) - Date.parse(dead.status_since)).toBeGreaterThanOrEqual(5000);
  direct.pass(5000);
  await direct.notifier.tenants.suspend('acme');
  const off = { status: 'disabled', status_since, health: dead.health, suspended: true };
  expect(await channels.get('a')).toMatchObject({ ...off, disabled: true });
  expect(await channels.enable('a')).toMatchObject({ ...off, disabled: false });
  await direct.notifier.tenants.resume('acme');
  expect((await channels.list({ status: 'gone' })).items).toEqual([dead]);
  expect(await notices()).toEqual(['channel.gone channel_gone']);

  // Whoever enabled it may have mended it, so the next message is tried at once.
  expect(await answer(DELIVERED)).toMatchObject({ status: 'active', last_failure: dead.last_failure });
  expect((await notices()).slice(1)).toEqual(['channel.recovered delivered']);
});

test('a changed definition recovers a channel, disabled or not, and a new name does not', async () => {
  const { direct, channels, answer, notices } = await open(slack('a'));
  const dead = await answer(DELIVERED, GONE);
  await direct.put({ ...slack('a'), name: 'Ops', tenant: 'acme' });
  expect(await channels.get('a')).toEqual({ ...dead, name: 'Ops' });
  await channels.disable('a');
  await direct.put({ ...slack('a', 'b'), tenant: 'acme' });
  expect((await channels.get('a')).health).toMatchObject({ status: 'active', reason: null });
  await channels.enable('a');
  expect((await notices()).slice(1)).toEqual(['channel.recovered changed']);
});

test.each([RETRY, REFUSED, GONE])('the outcome $kind is the last failure', async (outcome) => {
  const { answer } = await open();
  expect((await answer(DELIVERED)).last_failure).toBeNull();
  const { last_failure } = await answer(outcome);
  expect(last_failure.reason.message).toBe(outcome.message);
  expect(Date.now() - Date.parse(last_failure.at)).toBeLessThan(100);
});

test('a channel that refuses every message is failing, and one that refuses some is not', async () => {
  const { answer, notices } = await open();
  const four = Array(4).fill(REFUSED);
  expect(await answer(...four, DELIVERED, ...four)).toMatchObject({ status: 'active', reason: null });
  expect(await answer(RETRY, REFUSED)).toMatchObject({
    status: 'failing',
    reason: { code: 'http_status', message: REFUSED.message },
  });
  expect(await answer(REFUSED, DELIVERED, REFUSED)).toMatchObject({ status: 'active' });
  expect(await notices()).toEqual(['channel.failing http_status', 'channel.recovered delivered']);
});

test.each([
  ['channel_disabled', (notifier) => notifier.tenant('acme').channels.disable('a')],
  ['tenant_suspended', (notifier) => notifier.tenants.suspend('acme')],
])('an alert from the stream that meets %s is one notice', async (code, switchOff) => {
  const { direct, notices } = await open();
  await switchOff(direct.notifier);
  const rules = [{ channel: 'a', on: ['job.run.failed', 'job.failed'] }];
  await senderBy(direct, 'stream')({ ...report(1, false, rules), tenant: 'acme' });
  await direct.run();
  expect(await notices()).toEqual([`delivery.failed ${code}`]);
});

import { expect, test } from '@jest/globals';
import {
  DELIVERED,
  GONE,
  REFUSED,
  RETRY,
  slack,
  useDispatcher,
  webhook,
  type DirectDispatcher,
} from '../../dispatch/direct.js';
import { answerAll, answerNext } from '../../dispatch/steps.js';
import { damageAlert } from '../../support/stored.js';
import { heardBy, report } from './support.js';

const openDispatcher = useDispatcher();

/** Reports failed runs for channel `a`, and gives those that led to a request. */
function failing(direct: DirectDispatcher, rule = {}) {
  let runId = 0;
  return async (count: number, outcome = REFUSED) => {
    const requested: number[] = [];
    for (const last = runId + count; runId < last;) {
      await direct.notifier.enqueue(report(++runId, false, [{ channel: 'a', ...rule }]));
      direct.pass(1100);
      for (const id of await direct.run()) await direct.answer(id, outcome).then(() => requested.push(runId));
    }
    return requested;
  };
}

test('the gap between alerts that fail doubles up to 64 failed runs', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  expect(await failing(direct)(200)).toEqual([1, 2, 4, 8, 16, 32, 64, 128, 192]);
});

test.each<[string, (direct: DirectDispatcher) => Promise<unknown>]>([
  ['is changed', (direct) => direct.put(webhook('a', 'mended'))],
  ['is enabled', ({ notifier: { channels } }) => channels.disable('a').then(() => channels.enable('a'))],
])('the gap starts again when the channel %s', async (_name, mend) => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  const fail = failing(direct);
  await fail(9);
  await direct.put(webhook('a'));
  expect(await fail(1)).toEqual([]);
  await mend(direct);
  expect(await fail(5)).toEqual([11, 12, 14]);
});

test('after a success of its channel, the next failed run alerts, and the gap goes on', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  const fail = failing(direct);
  await fail(9);
  await direct.accept('a').then(() => answerNext(direct));
  expect(await fail(5)).toEqual([10]);
});

test('an alert that a working channel refuses is not sent again within seconds', async () => {
  const direct = await openDispatcher();
  await direct.notifier.enqueue(report(1, false, [{ channel: webhook('a') }]));
  await direct.accept('a');
  direct.pass(10);
  await answerNext(direct, REFUSED);
  await direct.answer((await direct.take(1))[0], DELIVERED);
  direct.pass(60_000);
  expect(await direct.run()).toEqual([]);
});

test('an alert that is still being tried is not doubled, also when it is a replay', async () => {
  const direct = await openDispatcher({ NOTIFY_BACKOFF_BASE_MS: '3600000' });
  await direct.put(webhook('a'));
  const fail = failing(direct);
  await fail(1);
  await direct.notifier.deliveries.replayMany();
  await fail(5, RETRY);
  expect((await direct.notifier.deliveries.list()).items).toMatchObject([{ state: 'pending' }]);
});

test('with no run, an alert that failed is sent again less and less often, and not at all once it is delivered', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  await failing(direct)(1);
  const requested: number[] = [];
  for (let tens = 1; tens <= 70; tens++) {
    direct.pass(600_100);
    if ((await answerAll(direct, () => (tens < 30 ? REFUSED : DELIVERED))).length > 0) requested.push(tens);
  }
  direct.pass(30 * 86_400_000);
  expect([requested, await direct.run()]).toEqual([[1, 3, 7, 15, 31], []]);
});

test('a channel stays told when a later alert fails, and that one is sent again', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  const fail = failing(direct, { repeat_every: 10 });
  expect([await fail(10, DELIVERED), await fail(2)]).toEqual([[1], [11, 12]]);
  expect((await direct.notifier.incidents.get(7)).channels).toEqual([{ channel_id: 'a', told: true }]);
});

test('alerts that are sent again make one more request in five minutes to a gone chat', async () => {
  const direct = await openDispatcher();
  await direct.put(slack('a'));
  expect(await failing(direct)(40, GONE)).toEqual([1, 2]);
});

test('a repeated report whose channel was refused sends only what is still true, and only once', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  const { channels } = direct.notifier;
  const send = async (runId: number, success: boolean) => {
    await direct.notifier.enqueue(report(runId, success, [{ channel: 'a' }]));
    await answerAll(direct);
  };
  await channels.disable('a');
  for (const runId of [1, 2, 3]) await send(runId, runId === 2);
  await channels.enable('a');
  for (const runId of [3, 2, 1, 4]) await send(runId, runId === 2);
  expect(await heardBy(direct.notifier, 'a')).toEqual(['3 job.failed']);
});

/** Reports runs such as "FS" for channel `a`, whose receiver answers each alike. */
function running(direct: DirectDispatcher) {
  let runId = 0;
  const work = (outcome = DELIVERED) => answerAll(direct, () => outcome);
  async function run(results: string, outcome = DELIVERED) {
    for (const result of results) {
      await direct.notifier.enqueue(report(++runId, result === 'S', [{ channel: 'a' }]));
      await work(outcome);
    }
  }
  return { run, work };
}

test('a channel that is deleted and stored again is told again', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  const { run } = running(direct);
  await run('F');
  await direct.notifier.channels.delete('a');
  await direct.put(webhook('a', 'other'));
  expect((await direct.notifier.incidents.get(7)).channels).toEqual([{ channel_id: 'a', told: false }]);
  await run('FF');
  expect(await heardBy(direct.notifier, 'a')).toEqual(['1 job.failed', '2 job.failed']);
});

test('a recovery is not replayed in bulk while its job is down, and if an operator insists, the alert follows it', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  const [{ run, work }, { deliveries }] = [running(direct), direct.notifier];
  await run('F');
  await run('SF', REFUSED);
  expect(await deliveries.replayMany()).toMatchObject({ replayed: 1, superseded: 1 });
  await work();
  const [recovery] = (await deliveries.list({ state: 'failed' })).items;
  expect((await deliveries.replay(recovery.id)).warning).toContain('may mislead');
  await work();
  await run('FF');
  expect(await heardBy(direct.notifier, 'a')).toEqual([
    '1 job.failed',
    '2 job.recovered',
    '3 job.failed',
    '3 job.failed',
  ]);
});

test.each(['in bulk', 'the first', 'the refused one'])(
  'replaying failed alerts, %s, tells the channel once',
  async (which) => {
    const direct = await openDispatcher();
    await direct.put(webhook('a'));
    const [{ run, work }, { deliveries, channels }] = [running(direct), direct.notifier];
    if (which === 'the refused one') await channels.disable('a');
    await run('F'.repeat(10), REFUSED);
    await channels.enable('a');
    const { items } = await deliveries.list();
    await (which === 'in bulk' ? deliveries.replayMany() : deliveries.replay(items.at(-1)!.id));
    await direct.put(webhook('a', 'mended'));
    await run('FF');
    await work();
    expect(await heardBy(direct.notifier, 'a')).toEqual([`${which === 'in bulk' ? 8 : 1} job.failed`]);
  },
);

test("the late arrival of an earlier incident's alert does not count for this one", async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  // In the same second, so that only the order of acceptance tells the two apart.
  const { run, ...rest } = report(1, false, [{ channel: 'a' }]);
  await direct.notifier.enqueue([1, 2, 3].map((id) => ({ ...rest, run: { ...run, id, success: id === 2 } })));
  for (const outcome of [DELIVERED, DELIVERED, REFUSED]) await answerNext(direct, outcome);
  expect((await direct.notifier.incidents.get(7)).channels).toEqual([{ channel_id: 'a', told: false }]);
});

test('an alert whose job was removed by hand is sent again, and a damaged record of it loses no recovery', async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  const [{ delivery_id }] = await direct.notifier.enqueue(report(0, false, [{ channel: 'a' }]));
  await direct.context.queues.deliveries.remove(delivery_id!);
  direct.pass(11_000);
  const { run } = running(direct);
  await run('F');
  await damageAlert(direct.client, 7, 'a');
  await run('S');
  expect(await heardBy(direct.notifier, 'a')).toEqual(['1 job.failed', '2 job.recovered']);
});

test("a repeated report gives each channel its own count of the incident's failures", async () => {
  const direct = await openDispatcher();
  const rules = [{ channel: webhook('patient'), recover_after: 2, repeat_every: 1 }, { channel: 'late' }];
  for (const runId of [1, 2, 3]) await direct.notifier.enqueue(report(runId, runId === 2, rules));
  await direct.put(webhook('late'));
  const receipts = await direct.notifier.enqueue(report(3, false, rules));
  const deliveries = await Promise.all(
    receipts.map(({ delivery_id }) => direct.notifier.deliveries.get(delivery_id!)),
  );
  expect(deliveries.map(({ event }) => event.incident)).toMatchObject([{ failures: 2 }, { failures: 1 }]);
});

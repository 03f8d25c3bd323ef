import { expect, test } from '@jest/globals';
import { pruneHistory } from '../../../src/store/deliveries/retention.js';
import { createRandom } from '../../faults/harness/random.js';
import {
  DELIVERED,
  GONE,
  REFUSED,
  RETRY,
  slack,
  useGate,
  webhook,
  type DirectGate,
} from '../../dispatch/direct.js';
import { heardBy, report } from './support.js';

const openGate = useGate();

/** Reports failed runs for channel `a`, and gives those that led to a request. */
function failing(direct: DirectGate, rule = {}) {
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
  const direct = await openGate();
  await direct.put(webhook('a'));
  expect(await failing(direct)(260)).toEqual([1, 2, 4, 8, 16, 32, 64, 128, 192, 256]);
});

test.each<[string, (direct: DirectGate) => Promise<unknown>]>([
  ['is changed', (direct) => direct.put(webhook('a', 'mended'))],
  ['is enabled', ({ notifier: { channels } }) => channels.disable('a').then(() => channels.enable('a'))],
  [
    'has a success',
    (direct) => direct.accept('a').then(async () => direct.answer((await direct.run())[0], DELIVERED)),
  ],
])('the gap starts again when the channel %s', async (_name, mend) => {
  const direct = await openGate();
  await direct.put(webhook('a'));
  const fail = failing(direct);
  await fail(9);
  await direct.put(webhook('a'));
  expect(await fail(1)).toEqual([]);
  await mend(direct);
  expect(await fail(5)).toEqual([11, 12, 14]);
});

test('an alert that is still being tried is not doubled, also when it is a replay', async () => {
  const direct = await openGate({ NOTIFY_BACKOFF_BASE_MS: '3600000' });
  await direct.put(webhook('a'));
  const fail = failing(direct);
  await fail(1);
  await direct.notifier.deliveries.replayMany();
  await fail(5, RETRY);
  expect((await direct.notifier.deliveries.list()).items).toMatchObject([{ state: 'pending' }]);
});

test("a monthly job's failed alert is sent again, and its delivered one is not, when their history has gone", async () => {
  const direct = await openGate();
  await direct.put(webhook('a'));
  const fail = failing(direct);
  for (const [outcome, requested] of [
    [REFUSED, [1]],
    [DELIVERED, [2]],
    [DELIVERED, []],
  ] as const) {
    expect(await fail(1, outcome)).toEqual(requested);
    direct.pass(30 * 86_400_000);
    await pruneHistory(direct.context.store, direct.context.settings);
    expect((await direct.notifier.deliveries.list()).items).toEqual([]);
  }
});

test('a channel stays told when a later alert fails, and that one is sent again', async () => {
  const direct = await openGate();
  await direct.put(webhook('a'));
  const fail = failing(direct, { repeat_every: 10 });
  expect([await fail(10, DELIVERED), await fail(2)]).toEqual([[1], [11, 12]]);
  expect((await direct.notifier.incidents.get(7)).channels).toEqual([{ channel_id: 'a', told: true }]);
});

test('alerts that are sent again make one more request in five minutes to a gone chat', async () => {
  const direct = await openGate();
  await direct.put(slack('a'));
  expect(await failing(direct)(40, GONE)).toEqual([1, 2]);
});

test('a repeated report whose channel was refused sends only what is still true, and only once', async () => {
  const direct = await openGate();
  await direct.put(webhook('a'));
  const { channels } = direct.notifier;
  const send = async (runId: number, success: boolean) => {
    await direct.notifier.enqueue(report(runId, success, [{ channel: 'a' }]));
    for (let id; ([id] = await direct.run()).length > 0;) await direct.answer(id, DELIVERED);
  };
  await channels.disable('a');
  for (const runId of [1, 2, 3]) await send(runId, runId === 2);
  await channels.enable('a');
  for (const runId of [3, 2, 1, 4]) await send(runId, runId === 2);
  expect(await heardBy(direct.notifier, 'a')).toEqual(['3 job.failed']);
});

/** Reports runs such as "FS" for channel `a`, whose receiver answers each alike. */
function running(direct: DirectGate) {
  let runId = 0;
  const work = async (outcome = DELIVERED) => {
    for (let id; ([id] = await direct.run()).length > 0;) await direct.answer(id, outcome);
  };
  async function run(results: string, outcome = DELIVERED) {
    for (const result of results) {
      await direct.notifier.enqueue(report(++runId, result === 'S', [{ channel: 'a' }]));
      await work(outcome);
    }
  }
  return { run, work };
}

test('a channel that is deleted and stored again is told again', async () => {
  const direct = await openGate();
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
  const direct = await openGate();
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
    '4 job.failed',
  ]);
});

test.each(['in bulk', 'the first', 'the refused one'])(
  'replaying failed alerts, %s, tells the channel once',
  async (which) => {
    const direct = await openGate();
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
  const direct = await openGate();
  await direct.put(webhook('a'));
  // In the same second, so that only the order of acceptance tells the two apart.
  const { run, ...rest } = report(1, false, [{ channel: 'a' }]);
  await direct.notifier.enqueue([1, 2, 3].map((id) => ({ ...rest, run: { ...run, id, success: id === 2 } })));
  for (const outcome of [DELIVERED, DELIVERED, REFUSED])
    await direct.answer((await direct.run())[0], outcome);
  expect((await direct.notifier.incidents.get(7)).channels).toEqual([{ channel_id: 'a', told: false }]);
});

test('an alert whose job was removed by hand is sent again, and a damaged record of it loses no recovery', async () => {
  const direct = await openGate();
  await direct.put(webhook('a'));
  const [{ delivery_id }] = await direct.notifier.enqueue(report(0, false, [{ channel: 'a' }]));
  await direct.context.queues.deliveries.remove(delivery_id!);
  direct.pass(11_000);
  const { run } = running(direct);
  await run('F');
  await direct.client.hset('{cronengine}:incident:7', 'alert:a', '{');
  await run('S');
  expect(await heardBy(direct.notifier, 'a')).toEqual(['1 job.failed', '2 job.recovered']);
});

test("a repeated report gives each channel its own count of the incident's failures", async () => {
  const direct = await openGate();
  const rules = [{ channel: webhook('patient'), recover_after: 2, repeat_every: 1 }, { channel: 'late' }];
  for (const runId of [1, 2, 3]) await direct.notifier.enqueue(report(runId, runId === 2, rules));
  await direct.put(webhook('late'));
  const receipts = await direct.notifier.enqueue(report(3, false, rules));
  const deliveries = await Promise.all(
    receipts.map(({ delivery_id }) => direct.notifier.deliveries.get(delivery_id!)),
  );
  expect(deliveries.map(({ event }) => event.incident)).toMatchObject([{ failures: 2 }, { failures: 1 }]);
});

/** Channel `sure` always works. The others have outages and are edited, disabled and enabled. */
async function play(seed: number) {
  const [direct, random] = [await openGate({ NOTIFY_MAX_ATTEMPTS: '2' }), createRandom(seed, 'incidents')];
  const { channels } = direct.notifier;
  const unsure = ['a', 'b'];
  const rules = ['sure', ...unsure].map((channel) => ({
    channel,
    threshold: channel === 'sure' ? 1 : random.between(1, 3),
    recover_after: random.between(1, 3),
    repeat_every: random.pick([null, null, 5]),
  }));
  const answers = new Map(rules.map(({ channel }) => [channel, DELIVERED]));
  const lastWord = new Map<string, string>();
  const [held, sent] = [new Array<ReturnType<typeof report>>(), new Array<ReturnType<typeof report>>()];
  let [runId, newest, edits] = [0, { id: 0, success: true }, 0];
  for (const { channel } of rules) await direct.put(webhook(channel));

  async function send(message: ReturnType<typeof report> | undefined) {
    if (!message) return;
    sent.push(message);
    if (message.run.id > newest.id) newest = message.run;
    const receipts = await direct.notifier.enqueue(message);
    const recoveries = receipts.filter(
      ({ status, event_id }) => status === 'queued' && event_id!.endsWith('recovered'),
    );
    if (!newest.success) expect(recoveries).toEqual([]);
  }

  async function work() {
    for (let started; (started = await direct.run()).length > 0;) {
      for (const id of started) {
        const { channel, event } = direct.inFlight.get(id)!.job.data;
        if (answers.get(channel) === DELIVERED) lastWord.set(channel, event.type);
        await direct.answer(id, answers.get(channel)!);
      }
    }
    if (!newest.success) expect(lastWord.get('sure')).toBe('job.failed');
  }

  const edit = (channel: string) => direct.put(webhook(channel, `edit-${++edits}`));
  const actions = [
    ...Array(6).fill(() => send(report(++runId, random.chance(0.5), rules))),
    () => held.push(report(++runId, random.chance(0.7), rules)),
    () => send(held.shift()),
    ...Array(2).fill(() => sent.length > 0 && send(random.pick(sent.slice(-8)))),
    ...Array(4).fill(work),
    () => direct.pass(30_000),
    ...Array(2).fill(() => answers.set(random.pick(unsure), random.pick([DELIVERED, REFUSED, RETRY, GONE]))),
    () => edit(random.pick(unsure)),
    () => direct.notifier.deliveries.replayMany(),
    () => channels[random.pick(['enable', 'disable'] as const)](random.pick(unsure)),
  ];
  for (let count = 0; count < 90; count++) await random.pick(actions)();

  // The job goes on failing, at first while the channels are as they are. Then `a` is mended by its owner, and `b`
  // comes back unannounced.
  const failAgain = async () => {
    await send(report(++runId, false, rules));
    await send(held.shift() ?? random.pick(sent));
    direct.pass(310_000);
    await direct.upkeep();
    await work();
  };
  for (let count = random.between(3, 8); count > 0; count--) await failAgain();
  for (const channel of unsure) await channels.enable(channel).then(() => answers.set(channel, DELIVERED));
  await edit('a');
  const isTold = async (channel: string) =>
    (await direct.notifier.incidents.get(7)).channels.some(
      ({ channel_id, told }) => channel_id === channel && told,
    );
  const runsUntilTold = async (channel: string) => {
    let count = 0;
    for (; count < 100 && (count === 0 || !(await isTold(channel))); count++) await failAgain();
    return count;
  };
  expect(await runsUntilTold('a')).toBe(1);
  expect(await runsUntilTold('b')).toBeLessThanOrEqual(64);
  await failAgain();
  expect([...lastWord.values()]).toEqual(rules.map(() => 'job.failed'));
  expect((await direct.notifier.incidents.get(7)).channels.map(({ told }) => told)).toEqual([
    true,
    true,
    true,
  ]);
}

test('through random runs, late and repeated reports, outages and edits, a job that is down is told, and last', async () => {
  for (let seed = 1; seed <= Number(process.env.TEST_SEEDS ?? 12); seed++) await play(seed);
}, 120_000);

import { expect, test } from '@jest/globals';
import { useDispatcher, webhook } from '../dispatch/direct.js';
import { answerAll } from '../dispatch/steps.js';
import { report } from '../store/incidents/support.js';

const openDispatcher = useDispatcher();

/** Reports runs such as "FFS", each with its rule, and gives the incident event that each one led to. */
async function play(steps: [string, object | null][]) {
  const { notifier } = await openDispatcher();
  const told: string[] = [];
  for (const [runs, rule] of steps) {
    for (const result of runs) {
      const receipts = await notifier.enqueue(
        report(told.length, result === 'S', rule ? [{ channel: webhook('1'), ...rule }] : []),
      );
      told.push(receipts.map(({ event_id }) => event_id?.split('_')[3][0]).join('') || '.');
    }
  }
  return told.join('');
}

test.each<[string, Parameters<typeof play>[0], string]>([
  ['the default', [['SFFSS', {}]], '.f.r.'],
  ['a threshold', [['FFSFFFFS', { threshold: 3 }]], '.....f.r'],
  ['repeats', [['FFFFFFFS', { threshold: 2, repeat_every: 2 }]], '.f.f.f.r'],
  ['recoveries alone', [['FSFFS', { threshold: 2, on: ['job.recovered'] }]], '....r'],
  [
    'a lowered threshold',
    [
      ['FFF', { threshold: 9 }],
      ['FFS', { threshold: 2 }],
    ],
    '...f.r',
  ],
  [
    'a lowered threshold with no further failure',
    [
      ['FFF', { threshold: 9 }],
      ['S', { threshold: 2 }],
    ],
    '....',
  ],
  [
    'a raised threshold',
    [
      ['F', {}],
      ['FFS', { threshold: 3 }],
    ],
    'f..r',
  ],
  [
    'a rule added in an incident',
    [
      ['FF', null],
      ['FS', { threshold: 3 }],
    ],
    '..fr',
  ],
  [
    'failures asked for in an incident',
    [
      ['FF', { on: ['job.recovered'] }],
      ['FS', {}],
    ],
    '..fr',
  ],
])('%s', async (_name, steps, expected) => {
  expect(await play(steps)).toBe(expected);
});

test('the largest array, sent again, is all duplicates', async () => {
  const { notifier, put } = await openDispatcher();
  await put(webhook('1'));
  const runs = Array.from({ length: 1000 }, (_, id) =>
    report(id, id % 3 === 2, [{ channel: 1, threshold: 2 }]),
  );
  const receipts = await notifier.enqueue(runs);
  expect(receipts).toHaveLength(666);
  expect(await notifier.enqueue(runs)).toEqual(
    receipts.map((receipt) => ({ ...receipt, status: 'duplicate' })),
  );
  expect((await notifier.incidents.get(7)).failures).toBe(1);
});

test("a yearly job's incident lasts until its next run", async () => {
  const direct = await openDispatcher();
  const rules = [{ channel: webhook('1') }];
  await direct.notifier.enqueue(report(1, false, rules));
  await answerAll(direct);
  direct.pass(367 * 86_400_000);
  await direct.run();
  expect(await direct.notifier.enqueue(report(2, true, rules))).toMatchObject([
    { event_id: 'evt_7_2_recovered', status: 'queued' },
  ]);
});

test('a bad definition is named on a run that sends nothing', async () => {
  const { notifier } = await openDispatcher();
  expect(
    await notifier.enqueue(report(1, true, [{ channel: { ...webhook('1'), secert: 'x' } }])),
  ).toMatchObject([
    { status: 'rejected', channel_id: '1', delivery_id: null, reason: { code: 'invalid_channel' } },
  ]);
});

test('a channel whose alert was refused hears of the incident once it is mended', async () => {
  const { notifier } = await openDispatcher();
  const statuses: string[] = [];
  for (const [runId, fields] of [{ secert: 'x' }, { secert: 'x' }, {}, {}].entries()) {
    const receipts = await notifier.enqueue(
      report(runId, false, [{ channel: { ...webhook('1'), ...fields } }]),
    );
    statuses.push(receipts.find(({ delivery_id }) => delivery_id)?.status ?? 'nothing');
  }
  expect(statuses).toEqual(['rejected', 'nothing', 'queued', 'nothing']);
});

import { expect, test } from '@jest/globals';
import { eventTypes } from '../../../src/contract/event.js';
import { DELIVERED, GONE, REFUSED, RETRY, useDispatcher, webhook } from '../../dispatch/direct.js';
import { createRandom } from '../../faults/harness/random.js';
import { leftovers } from '../../support/stored.js';
import { report } from './support.js';

const openDispatcher = useDispatcher();

const SEEDS = Array.from({ length: Number(process.env.TEST_SEEDS ?? 8) }, (_, index) => index + 1);
/** These have outages, and are edited, disabled and enabled. `plain` and `ruled` always work. */
const UNSURE = ['a', 'b'];

type Report = ReturnType<typeof report>;
type Word = { type: string; run: number; incident?: object };

/** What the manual's rules send to a channel that always works, for runs that come in order. */
function wordsFor(
  runs: Report['run'][],
  rule: { on: string[]; threshold: number; repeat_every: number | null },
) {
  const words: Word[] = [];
  let row: string[] = [];
  for (const { id, success, fired_at } of runs) {
    if (!success) row.push(fired_at);
    const [past, incident] = [row.length - rule.threshold, { failures: row.length, started_at: row[0] }];
    const isAlertDue = past === 0 || (past > 0 && rule.repeat_every && past % rule.repeat_every === 0);
    if (success ? past >= 0 : isAlertDue)
      words.push({ type: success ? 'job.recovered' : 'job.failed', run: id, incident });
    words.push({ type: success ? 'job.run.succeeded' : 'job.run.failed', run: id });
    if (success) row = [];
  }
  return words.filter(({ type }) => rule.on.includes(type));
}

/** Only alerts and recoveries keep their order. */
const byKind = (words: Word[]) => [
  words.filter(({ incident }) => incident),
  words.filter(({ incident }) => !incident).sort((left, right) => left.run - right.run),
];

test.each(SEEDS)(
  'seed %d: through late and repeated reports, outages and edits, each channel is told what is true, and last',
  async (seed) => {
    const [direct, random] = [
      await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '2' }),
      createRandom(seed, 'incidents'),
    ];
    const { channels, deliveries, incidents } = direct.notifier;
    const hasLateReports = seed % 2 === 0;
    const ruled = {
      channel: 'ruled',
      on: random.shuffle(eventTypes).slice(random.between(0, 2)),
      threshold: random.between(1, 3),
      repeat_every: random.pick([null, 1, 2, 3]),
    };
    const unsure = UNSURE.map((channel) => ({
      channel,
      threshold: random.between(1, 3),
      recover_after: random.between(1, 3),
      repeat_every: random.pick([null, null, 5]),
    }));
    const rules = [{ channel: 'plain' }, ruled, ...unsure];
    const answers = new Map(rules.map(({ channel }) => [channel, DELIVERED]));
    const heard = new Map(rules.map(({ channel }) => [channel, new Array<Word>()]));
    const lastWordTo = (channel: string) => heard.get(channel)!.at(-1)?.type;
    const [held, sent] = [new Array<Report>(), new Array<Report>()];
    let [runId, newest, edits] = [0, { id: 0, success: true }, 0];
    for (const { channel } of rules) await direct.put(webhook(channel));

    async function send(...messages: Report[]) {
      for (const message of messages) {
        if (!sent.includes(message)) sent.push(message);
        if (message.run.id > newest.id) newest = message.run;
      }
      await direct.notifier.enqueue(messages);
    }

    async function work() {
      for (let started; (started = await direct.run()).length > 0;) {
        for (const id of started) {
          const { channel_id, event } = await deliveries.get(id);
          const outcome = answers.get(channel_id!)!;
          if (outcome === DELIVERED)
            heard.get(channel_id!)!.push({ type: event.type, run: event.run.id, incident: event.incident });
          await direct.answer(id, outcome);
        }
      }
      if (!newest.success) expect(lastWordTo('plain')).toBe('job.failed');
    }

    const next = (success: boolean) => report(++runId, success, rules);
    const edit = (channel: string) => direct.put(webhook(channel, `edit-${++edits}`));
    const actions = [
      ...Array(5).fill(() => send(next(random.chance(0.4)))),
      () => send(...Array.from({ length: 3 }, () => next(random.chance(0.4)))),
      ...(hasLateReports
        ? [() => held.push(next(random.chance(0.7))), () => send(...held.splice(0, 1))]
        : []),
      ...Array(2).fill(() => sent.length > 0 && send(random.pick(sent.slice(-8)))),
      ...Array(4).fill(work),
      () => direct.pass(30_000),
      ...Array(2).fill(() =>
        answers.set(random.pick(UNSURE), random.pick([DELIVERED, REFUSED, RETRY, GONE])),
      ),
      () => edit(random.pick(UNSURE)),
      () => deliveries.replayMany(),
      () => channels[random.pick(['enable', 'disable'] as const)](random.pick(UNSURE)),
    ];
    for (let count = 0; count < 70; count++) await random.pick(actions)();

    async function runAgain(success: boolean) {
      await send(next(success));
      await send(held.shift() ?? random.pick(sent));
      direct.pass(310_000);
      await work();
    }
    async function runsUntilTold(channel: string) {
      for (let count = 1; count < 100; count++) {
        await runAgain(false);
        const { channels: told } = await incidents.get(7);
        if (told.some((each) => each.channel_id === channel && each.told)) return count;
      }
      return Infinity;
    }

    // The job stays down, at first with the channels as they are. Then `a` is mended, and `b` comes back unannounced.
    for (let count = random.between(3, 8); count > 0 || held.length > 0; count--) await runAgain(false);
    for (const channel of UNSURE) await channels.enable(channel).then(() => answers.set(channel, DELIVERED));
    await edit('a');
    expect(await runsUntilTold('a')).toBe(1);
    expect(await runsUntilTold('b')).toBeLessThanOrEqual(64);
    await runAgain(false);
    expect(['plain', ...UNSURE].map(lastWordTo)).toEqual(Array(3).fill('job.failed'));

    for (let count = 0; count < 3; count++) await runAgain(true);
    expect(['plain', ...UNSURE].map(lastWordTo)).toEqual(Array(3).fill('job.recovered'));
    expect([(await incidents.list()).items, await leftovers(direct.client)]).toEqual([[], []]);
    if (hasLateReports) return;
    const plain = { channel: 'plain', on: ['job.failed', 'job.recovered'], threshold: 1, repeat_every: null };
    for (const rule of [plain, ruled]) {
      const runs = sent.map(({ run }) => run);
      expect(byKind(heard.get(rule.channel)!)).toEqual(byKind(wordsFor(runs, rule)));
    }
  },
);

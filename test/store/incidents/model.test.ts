import { expect, test } from '@jest/globals';
import { toSeconds } from '../../../src/base/text.js';
import { eventTypes } from '../../../src/contract/event.js';
import { DELIVERED, GONE, REFUSED, RETRY, useDispatcher, webhook } from '../../dispatch/direct.js';
import { createRandom } from '../../faults/harness/random.js';
import { sampleEvent } from '../../support/events.js';
import { incidentKeys, leftovers } from '../../support/stored.js';

const openDispatcher = useDispatcher();

const SEEDS = Array.from({ length: Number(process.env.TEST_SEEDS ?? 9) }, (_, index) => index + 1);
/** These have outages, and are edited, disabled, enabled and left out of reports. `plain` and `ruled` always work. */
const UNSURE = ['a', 'pager'];
const DAY_MS = 86_400_000;

type Run = ReturnType<typeof sampleEvent>['run'];
type Report = { job: object; run: Run; notify: object[] };
type Word = { id: string; type: string; run: number; incident?: object };

const definitionOf = (channel: string, edits: number) =>
  channel === 'pager'
    ? { id: channel, type: 'pagerduty', routing_key: String(edits).padStart(32, 'a') }
    : webhook(channel, `${channel}-${edits}`);

/** What the manual's rules send to a channel that always works, for runs that come in order. */
function wordsFor(runs: Run[], rule: { on: string[]; threshold: number; repeat_every: number | null }) {
  const words: Omit<Word, 'id'>[] = [];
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
const byKind = (words: Omit<Word, 'id'>[]) => [
  words.filter(({ incident }) => incident),
  words.filter(({ incident }) => !incident).sort((left, right) => left.run - right.run),
];

test.each(SEEDS)(
  'seed %d: once things are quiet, each channel has last heard what is true, and none more often than its rule asks',
  async (seed) => {
    const [direct, random] = [
      await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '2' }),
      createRandom(seed, 'incidents'),
    ];
    const { channels, deliveries, incidents, enqueue } = direct.notifier;
    // With neither, what the sure channels hear is known exactly.
    const [hasWrongDates, hasActions] = [seed % 3 !== 0, seed % 3 === 2];
    const ruled = {
      channel: 'ruled',
      on: random.shuffle(eventTypes).slice(random.between(0, 2)),
      threshold: random.between(1, 3),
      repeat_every: random.pick([null, 1, 2, 3]),
    };
    const unsureRules = () =>
      UNSURE.map((channel) => ({
        channel,
        threshold: random.between(1, 3),
        recover_after: random.between(1, 3),
      }));
    const names = ['plain', 'ruled', 'fallback', ...UNSURE];
    const answers = new Map(names.map((channel) => [channel, DELIVERED]));
    const heard = new Map(names.map((channel) => [channel, new Array<Word>()]));
    /** How many more alerts in a row each may hear: one for each close and each new address. */
    const spare = new Map(names.map((channel) => [channel, 0]));
    const [held, sent] = [new Array<Report>(), new Array<Report>()];
    let [runId, edits, unsure] = [0, 0, unsureRules()];
    const edit = (channel: string) => {
      spare.set(channel, spare.get(channel)! + 1);
      return direct.put({ ...definitionOf(channel, ++edits), fallback: channel === 'a' ? 'fallback' : null });
    };
    for (const channel of names) await edit(channel).then(() => spare.set(channel, 0));

    function next(success: boolean, aheadMs = 0): Report {
      direct.pass(2000);
      const { job, run } = sampleEvent({
        run: { id: ++runId, success, fired_at: toSeconds(Date.now() - 1000 + aheadMs) },
      });
      return { job, run, notify: [{ channel: 'plain' }, ruled, ...unsure] };
    }

    async function send(...messages: Report[]) {
      sent.push(...messages.filter((message) => !sent.includes(message)));
      await enqueue(messages);
    }

    async function work(killChance = 0) {
      for (let started; (started = await direct.run()).length > 0;) {
        for (const id of started) {
          const { channel_id, event } = await deliveries.get(id);
          const [outcome, words] = [answers.get(channel_id!)!, heard.get(channel_id!)!];
          // A receiver drops a repeat by its id.
          if (outcome === DELIVERED && !words.some((word) => word.id === event.id))
            words.push({ id: event.id, type: event.type, run: event.run.id, incident: event.incident });
          await (random.chance(killChance) ? direct.kill(id)() : direct.answer(id, outcome));
        }
      }
    }

    async function close() {
      for (const channel of names) spare.set(channel, spare.get(channel)! + 1);
      await enqueue({ action: 'close', job: { id: 7 } });
    }
    const mute = () =>
      enqueue({
        action: 'mute',
        job: { id: 7 },
        until: random.chance(0.4) ? null : toSeconds(Date.now() + 90_000),
      });

    const actions = [
      ...Array(5).fill(() => send(next(random.chance(0.4)))),
      () => send(...Array.from({ length: 3 }, () => next(random.chance(0.4)))),
      ...(hasWrongDates
        ? [
            () => held.push(next(random.chance(0.6))),
            () => send(...held.splice(0, 1)),
            () => send(next(random.chance(0.5), DAY_MS)),
          ]
        : []),
      ...(hasActions ? [close, mute] : []),
      ...Array(2).fill(() => sent.length > 0 && send(random.pick(sent.slice(-8)))),
      ...Array(4).fill(() => work(0.1)),
      () => direct.pass(random.pick([30_000, 700_000])),
      ...Array(2).fill(() =>
        answers.set(random.pick(UNSURE), random.pick([DELIVERED, REFUSED, RETRY, GONE])),
      ),
      () => edit(random.pick(UNSURE)),
      () => (unsure = unsureRules().slice(random.between(0, 2))),
      () => channels[random.pick(['enable', 'disable'] as const)](random.pick(UNSURE)),
    ];
    for (let count = 0; count < 70; count++) await random.pick(actions)();

    /** The job's last runs all end alike. Only then do the channels work, and no run tells them of that. */
    async function endWith(success: boolean) {
      for (let count = 0; count < 3; count++) await send(next(success)).then(() => work());
      for (const channel of UNSURE)
        await channels.enable(channel).then(() => answers.set(channel, DELIVERED));
      for (let rounds = 0; rounds < 12; rounds++)
        await work().then(() => direct.pass(rounds === 5 ? DAY_MS : 310_000));
    }
    const lastWordTo = (channel: string) => heard.get(channel)!.at(-1)?.type;

    unsure = unsureRules();
    await endWith(false);
    expect(['plain', ...UNSURE].map(lastWordTo)).toEqual(Array(3).fill('job.failed'));
    answers.set(random.pick(UNSURE), random.pick([REFUSED, RETRY, GONE]));
    await channels.disable(random.pick(UNSURE));
    unsure = unsure.slice(random.between(0, 2));
    await endWith(true);
    expect(['plain', ...UNSURE].map(lastWordTo)).toEqual(Array(3).fill('job.recovered'));
    // A close leaves any but a pager with its alert.
    if (!hasActions) expect(lastWordTo('fallback')).not.toBe('job.failed');
    expect([
      (await incidents.list()).items,
      await incidentKeys(direct.client),
      await leftovers(direct.client),
    ]).toEqual([[], [], []]);

    for (const channel of ['plain', 'fallback', ...UNSURE]) {
      const alerts = heard.get(channel)!.filter(({ type }) => type === 'job.failed');
      const incidentsTold = new Set(alerts.map(({ incident }) => incident!.started_at)).size;
      expect([channel, alerts.length - incidentsTold <= spare.get(channel)!]).toEqual([channel, true]);
    }
    if (hasWrongDates) return;
    const plain = { channel: 'plain', on: ['job.failed', 'job.recovered'], threshold: 1, repeat_every: null };
    for (const rule of [plain, ruled])
      expect(byKind(heard.get(rule.channel)!)).toMatchObject(
        byKind(
          wordsFor(
            sent.map(({ run }) => run),
            rule,
          ),
        ),
      );
  },
);

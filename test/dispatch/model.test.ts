import { expect, test } from '@jest/globals';
import type { EventType } from '../../src/contract/event.js';
import { createRandom } from '../faults/harness/random.js';
import { leftovers } from '../support/stored.js';
import { DELIVERED, discord, GONE, REFUSED, RETRY, slack, useDispatcher, webhook } from './direct.js';
import { createChannel, createDelivery, createOracle, RULES, type Channel, type Delivery } from './oracle.js';
import { stateOf } from './steps.js';

const openDispatcher = useDispatcher();

const SEEDS = Array.from({ length: Number(process.env.TEST_SEEDS ?? 8) }, (_, index) => index + 1);
const [ACTIONS, MOST_RUNS] = [150, 3];
const DEFINITIONS = [
  ...[webhook('a'), webhook('b'), slack('chat')],
  ...[webhook('a', 'c'), webhook('twin', 'b'), slack('chat'), discord('1')].map((each) => ({
    ...each,
    tenant: 'acme',
  })),
];
const SETTINGS = {
  NOTIFY_CHANNEL_CONCURRENCY: String(RULES.channelSlots),
  NOTIFY_TENANT_CONCURRENCY: String(RULES.tenantSlots),
  NOTIFY_MAX_ATTEMPTS: String(RULES.attempts),
  NOTIFY_BACKOFF_BASE_MS: String(RULES.backoffMs),
  NOTIFY_BACKOFF_MAX_MS: String(RULES.backoffMs),
  NOTIFY_TIMEOUT_MS: '100000',
  NOTIFY_DIGESTS: 'false',
};
const OUTCOMES = [DELIVERED, DELIVERED, RETRY, RETRY, RETRY, { ...RETRY, pauseMs: 3000 }, REFUSED];

async function openModel(hasSmallPool: boolean) {
  const direct = await openDispatcher({ ...SETTINGS, NOTIFY_CONCURRENCY: hasSmallPool ? '4' : '256' });
  const [oracle, channels] = [createOracle({ hasSmallPool }), DEFINITIONS.map(createChannel)];
  for (const definition of DEFINITIONS) await direct.put(definition);

  // A failure shows the last steps that led to it.
  const story: string[] = [];
  const nameOf = (delivery: Delivery) =>
    `${oracle.deliveries.indexOf(delivery)} (${delivery.channel.tenant ?? ''}/${delivery.channel.id}, job ${delivery.job})`;
  const tell = (what: string, delivery?: Delivery) =>
    story.push(`${Date.now() % 1e6} ${what} ${delivery ? nameOf(delivery) : ''}`);
  function check(isRight: boolean, fault: string, delivery: Delivery) {
    if (!isRight) throw new Error(`${nameOf(delivery)} ${fault}, after:\n${story.slice(-40).join('\n')}`);
  }

  /** Whatever has ended had cause to, and whatever had to end has. */
  async function observe() {
    const { items } = await direct.notifier.deliveries.list({ state: 'pending', limit: 500 });
    for (const delivery of oracle.inState('waiting', 'in flight', 'killed')) {
      if (items.some(({ id }) => id === delivery.id)) {
        check(!delivery.ending && !oracle.isSpent(delivery), 'should have ended', delivery);
        continue;
      }
      const ending = await stateOf(direct, delivery.id);
      const hasCause = delivery.state === 'waiting' && oracle.endingsOf(delivery).includes(ending);
      check(hasCause, `ended as ${ending} without cause`, delivery);
      Object.assign(delivery, { state: 'ended', ending });
      tell(ending, delivery);
    }
  }

  return {
    ...{ direct, oracle, channels, tell, check },

    async accept(channel: Channel, type: EventType, job: number) {
      const id = await direct.accept(channel.id, type, job, channel.tenant);
      oracle.deliveries.push(createDelivery(id, channel, type === 'job.run.failed' ? undefined : job));
      tell('accept', oracle.deliveries.at(-1));
    },

    /** Nothing starts against a rule, and with no time passing, nothing is left that no rule holds back. */
    async work() {
      for (let runs = 1; ; runs++) {
        tell('run');
        const started = await direct.run();
        await observe();
        for (const id of started) {
          const delivery = oracle.deliveries.find((each) => each.id === id)!;
          const broken = oracle.forbids(delivery);
          check(broken.length === 0, `started against ${broken.join(', ')}`, delivery);
          oracle.started(delivery);
          tell('start', delivery);
        }
        const idle = oracle.inState('waiting').find((each) => oracle.excuses(each).length === 0);
        if (!idle) return;
        check(runs < MOST_RUNS, 'may go, and does not', idle);
      }
    },

    async answer(delivery: Delivery, outcome = DELIVERED, isSlow = false) {
      tell(`answer ${JSON.stringify(outcome)}${isSlow ? ' slowly' : ''}`, delivery);
      await direct.answer(delivery.id, outcome, { isSlow });
      oracle.answered(delivery, outcome);
      if (delivery.ending || delivery.retries >= RULES.attempts) await observe();
    },
    observe,
  };
}

type Model = Awaited<ReturnType<typeof openModel>>;

async function actAtRandom({ direct, oracle, channels, tell, ...model }: Model, seed: number) {
  const [random, { deliveries }] = [createRandom(seed, 'dispatch'), direct.notifier];
  const stalled: (() => Promise<unknown>)[] = [];
  const withOne = (candidates: () => Delivery[], act: (delivery: Delivery) => unknown) => () =>
    candidates().length > 0 && act(random.pick(candidates()));
  const [inFlight, waiting] = [() => oracle.inState('in flight'), () => oracle.inState('waiting')];

  const accept = () =>
    model.accept(
      random.pick(channels),
      random.pick(['job.failed', 'job.recovered', 'job.run.failed'] as const),
      random.pick([1, 2]),
    );
  const answer = withOne(inFlight, (delivery) => {
    const { channel } = delivery;
    const outcome = channel.paceMs > 0 && random.chance(0.03) ? GONE : random.pick(OUTCOMES);
    // What a refusal by an old definition leads to is not this model's to say.
    const isStale = delivery.editsAtStart !== channel.edits;
    return model.answer(delivery, isStale && outcome === REFUSED ? RETRY : outcome, random.chance(0.2));
  });
  const postpone = withOne(inFlight, async (delivery) => {
    tell('postpone', delivery);
    await direct.postpone(delivery.id, 'The resolver is down.');
    oracle.postponed(delivery);
  });
  const kill = withOne(
    () => inFlight().filter(({ wasKilled }) => !wasKilled),
    (delivery) => {
      tell('kill', delivery);
      const takeBack = direct.kill(delivery.id);
      delivery.state = 'killed';
      stalled.push(async () => {
        tell('take back', delivery);
        await takeBack();
        oracle.takenBack(delivery);
        await model.work();
      });
    },
  );
  const replay = withOne(
    () => oracle.inState('ended').filter(({ ending }) => ending !== 'delivered'),
    async (delivery) => {
      tell('replay', delivery);
      await deliveries.replay(delivery.id);
      oracle.replayed(delivery);
    },
  );
  const cancel = withOne(waiting, async (delivery) => {
    await model.observe();
    if (delivery.state === 'ended') return;
    await deliveries.cancel(delivery.id);
    delivery.ending = 'cancelled';
    await model.observe();
  });
  const send = withOne(waiting, async (delivery) => {
    await model.observe();
    if (delivery.state === 'ended') return;
    tell('send', delivery);
    await deliveries.send(delivery.id);
    Object.assign(delivery, { isHurried: true, dueAt: 0 });
  });
  async function edit() {
    tell('edit /a');
    await direct.put({ ...channels[0].definition, secret: `secret ${channels[0].edits}` });
    oracle.edited(channels[0]);
  }

  const actions = [
    ...Array(6).fill(accept),
    ...Array(7).fill(model.work),
    ...Array(8).fill(answer),
    ...Array(3).fill(() => direct.pass(random.pick([100, 600, 2500, 8000]))),
    ...[replay, cancel, send, edit, postpone, kill, () => stalled.shift()?.()],
  ];
  for (let count = 0; count < ACTIONS; count++) await random.pick(actions)();
  for (const takeBack of stalled) await takeBack();
}

/** Every receiver works, and answers in a second. With `isFlooded`, each channel always has a new event waiting. */
async function finish(model: Model, awaited: Delivery[], isFlooded: boolean) {
  const { direct, oracle, channels } = model;
  const mostRounds = 10 + 2 * awaited.length;
  for (let rounds = 0, left; (left = awaited.find(({ state }) => state !== 'ended')); rounds++) {
    model.check(rounds < mostRounds, 'is starved', left);
    for (const channel of isFlooded ? channels : []) {
      const hasNew = oracle
        .inState('waiting')
        .some(
          (each) => each.channel === channel && !awaited.includes(each) && !each.job && each.retries === 0,
        );
      if (!hasNew) await model.accept(channel, 'job.run.failed', 1);
    }
    direct.pass(1100);
    await model.work();
    for (const delivery of oracle.inState('in flight')) await model.answer(delivery);
  }
}

test.each(SEEDS)(
  'seed %d: every rule is kept, what may go does, nobody is starved, and all ends with a record and nothing else',
  async (seed) => {
    const model = await openModel(seed % 2 === 0);
    const { direct, oracle } = model;
    await actAtRandom(model, seed);
    await finish(model, oracle.inState('waiting', 'in flight'), true);
    await finish(model, oracle.inState('waiting'), false);

    const { items } = await direct.notifier.deliveries.list({ limit: 500 });
    expect(items.map(({ id, state, reason }) => [id, reason?.code ?? state]).reverse()).toEqual(
      oracle.deliveries.map(({ id, ending }) => [id, ending]),
    );
    expect(items.filter(({ state }) => state === 'delivered').length).toBeGreaterThan(10);
    direct.pass(60_000);
    expect(await direct.run()).toEqual([]);
    expect(await direct.notifier.overview()).toMatchObject({ pending: 0, in_flight: 0 });
    expect(await direct.notifier.tenants.get('acme')).toMatchObject({ pending: 0 });
    expect(await leftovers(direct.client)).toEqual([]);
  },
);

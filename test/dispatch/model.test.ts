import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { nameIn } from '../../src/base/names.js';
import { createRandom } from '../faults/harness/random.js';
import { projectRoot } from '../support/processes.js';
import { DELIVERED, GONE, REFUSED, RETRY, slack, useGate, webhook, type DirectGate } from './direct.js';

const openGate = useGate();

const [CHANNEL_SLOTS, TENANT_SLOTS, LEASE_MS, PACE_MS, PAUSE_MS] = [2, 2, 15_000, 1000, 3000];
const CHANNELS = [
  ...[webhook('a'), webhook('b'), slack('chat')].map((channel) => ({ ...channel, tenant: undefined })),
  ...[
    webhook('a', 'c'),
    { id: 'rated', type: 'discord', url: 'https://discord.com/api/webhooks/1/token' },
    webhook('twin', 'b'),
    slack('chat'),
  ].map((channel) => ({
    ...channel,
    tenant: 'acme',
  })),
];
const SETTINGS = {
  NOTIFY_CONCURRENCY: '4',
  NOTIFY_CHANNEL_CONCURRENCY: String(CHANNEL_SLOTS),
  NOTIFY_TENANT_CONCURRENCY: String(TENANT_SLOTS),
  NOTIFY_MAX_ATTEMPTS: '4',
  NOTIFY_BACKOFF_BASE_MS: '2000',
  NOTIFY_BACKOFF_MAX_MS: '4000',
};

/** Each pair of states that a row of the manual's table of moves joins. */
const documentedMoves = new Set(
  [
    ...readFileSync(join(projectRoot, 'docs/gate.md'), 'utf8').matchAll(
      /^\| `\w+` +\| ([a-z, ]+?) +\| ([a-z ]+?) +\|/gm,
    ),
  ].flatMap(([, from, to]) => from.split(', ').map((state) => `${state} > ${to}`)),
);

interface Modelled {
  channel: (typeof CHANNELS)[number];
  /** Set for a failure or recovery. */
  order: string | undefined;
  state: string;
}

/** Reads every delivery's state as the manual defines it, and checks how each has moved. */
async function observe({ client }: DirectGate, deliveries: Map<string, Modelled>) {
  const reads = client.pipeline();
  const open = [...deliveries].filter(([, { state }]) => state !== 'delivered');
  for (const [id, { channel }] of open) {
    reads.hmget(`{cronengine}:deliveries:${id}`, 'state', 'pass', 'heldBy');
    const name = nameIn(channel.tenant, channel.id);
    for (const kind of ['line', 'backoff']) reads.zscore(`{cronengine}:gate:${kind}:${name}`, id);
  }
  const replies = (await reads.exec())!.map(([, reply]) => reply);
  for (const [, delivery] of open) {
    const [[ended, pass, heldBy], inLine, backingOff] = replies.splice(0, 3);
    const states = [ended, pass && 'in flight', inLine && 'in line', backingOff && 'backing off']
      .concat(heldBy === 'order' && 'behind older')
      .filter(Boolean);
    if (states.length > 1) throw new Error(`A delivery is at once ${states.join(' and ')}.`);
    const [state = 'queued'] = states;
    // Whatever ends an attempt goes on from `queued` in the same step.
    const from = delivery.state === 'in flight' && state !== 'queued' ? 'queued' : delivery.state;
    if (state !== delivery.state) expect(documentedMoves).toContain(`${from} > ${state}`);
    delivery.state = state;
  }
}

const isFinished = ({ state }: Modelled) => state === 'delivered' || state === 'failed';

/** Without `hasAccidents` no worker dies and nothing sweeps, so that every wake-up has to come by itself. */
async function play(seed: number, hasAccidents: boolean) {
  const [direct, random] = [await openGate(SETTINGS), createRandom(seed, 'gate')];
  const deliveries = new Map<string, Modelled>();
  const startedAt = new Map<string, number>();
  const notBefore = new Map<string, number>();
  const taken = new Set<string>();
  const stalled: (() => unknown)[] = [];
  for (const channel of CHANNELS) await direct.put(channel);

  async function step() {
    const next = await direct.step({ diesParking: hasAccidents && random.chance(0.1) });
    if (next?.answer.verdict !== 'go') return next;
    const { channel, order } = deliveries.get(next.id)!;
    startedAt.set(next.id, Date.now());
    const leased = [...direct.inFlight].filter(([id]) => startedAt.get(id)! + LEASE_MS > Date.now());
    const beside = leased.map(([id]) => deliveries.get(id)!.channel);
    expect(beside.filter((other) => other === channel).length).toBeLessThanOrEqual(CHANNEL_SLOTS);
    expect(beside.filter(({ type }) => type === 'slack').length).toBeLessThanOrEqual(1);
    const shares = await Promise.all(
      leased.map(([id]) => direct.client.hget(`{cronengine}:deliveries:${id}`, 'shares')),
    );
    expect(shares.filter((held) => held?.endsWith('pool')).length).toBeLessThanOrEqual(2);
    expect(beside.filter(({ tenant }) => tenant === 'acme').length).toBeLessThanOrEqual(TENANT_SLOTS);
    expect(Date.now() + 2).toBeGreaterThanOrEqual(notBefore.get(channel.url) ?? 0);
    const older = [...deliveries].filter(([id, other]) => order && other.order === order && id < next.id);
    expect(older.filter(([, other]) => !isFinished(other))).toEqual([]);
    expect(taken).not.toContain(next.id);
    return next;
  }

  async function answer(id: string, outcome = DELIVERED) {
    const { url, type } = deliveries.get(id)!.channel;
    const restMs = ('pauseMs' in outcome && outcome.pauseMs) || (type === 'slack' ? PACE_MS : 0);
    notBefore.set(url, Math.max(notBefore.get(url) ?? 0, Date.now() + restMs));
    if (outcome === DELIVERED) taken.add(id);
    await direct.answer(id, outcome, {
      diesAfter: hasAccidents && random.chance(0.1),
      isSlow: random.chance(0.2),
    });
  }

  const withFlight = (act: (id: string) => unknown) => () =>
    direct.inFlight.size > 0 && act(random.pick([...direct.inFlight.keys()]));
  const outcomes = [DELIVERED, DELIVERED, RETRY, RETRY, RETRY, { ...RETRY, pauseMs: PAUSE_MS }, REFUSED];
  const actions = [
    ...Array(3).fill(async () => {
      const [channel, jobId] = [random.pick(CHANNELS), random.pick([1, 2])];
      const type = random.pick(['job.failed', 'job.recovered', 'job.run.failed'] as const);
      const order = type === 'job.run.failed' ? undefined : `${jobId} ${channel.tenant} ${channel.id}`;
      deliveries.set(await direct.accept(channel.id, type, jobId, channel.tenant), {
        channel,
        order,
        state: 'queued',
      });
    }),
    ...Array(8).fill(step),
    ...Array(4).fill(withFlight((id) => answer(id, random.chance(0.01) ? GONE : random.pick(outcomes)))),
    ...Array(2).fill(() => direct.pass(random.pick([100, 600, 2500]))),
    async () => {
      const failed = await direct.context.queues.deliveries.getRanges(['failed'], 0, -1);
      if (failed.length > 0) await direct.notifier.deliveries.replay(random.pick(failed));
    },
    async () => {
      const waiting = [...deliveries].filter(([id, each]) => !isFinished(each) && !direct.inFlight.has(id));
      if (waiting.length === 0) return;
      const steer = direct.notifier.deliveries[random.pick(['cancel', 'send', 'send'] as const)];
      // A killed worker keeps its lock until the stall check.
      await steer(random.pick(waiting)[0]).catch((error) => expect(error.code).toBe('in_flight'));
    },
    ...(hasAccidents
      ? [
          withFlight((id) => stalled.push(direct.kill(id))),
          () => stalled.shift()?.(),
          () => direct.upkeep(),
          () => direct.put({ ...CHANNELS[0], secret: String(random.between(0, 1e6)) }),
        ]
      : []),
  ];
  for (let count = 0; count < 220; count++) {
    await random.pick(actions)();
    await observe(direct, deliveries);
  }

  // Every receiver now works. No parked delivery wakes by itself in this time.
  for (const takeOver of stalled) await takeOver();
  for (let seconds = 0; seconds < 120 && ![...deliveries.values()].every(isFinished); seconds++) {
    direct.pass(1010);
    if (hasAccidents) await direct.upkeep();
    do {
      await observe(direct, deliveries);
      for (const id of [...direct.inFlight.keys()]) await answer(id).then(() => observe(direct, deliveries));
    } while (await step());
  }
  await direct.run();
  direct.pass(2100);
  await direct.upkeep();

  const { items } = await direct.notifier.deliveries.list({ limit: 500 });
  expect(items.map(({ id, state, reason }) => [id, state, reason !== null]).reverse()).toEqual(
    [...deliveries.keys()].map((id) => (taken.has(id) ? [id, 'delivered', false] : [id, 'failed', true])),
  );
  // A pause, and the rest of a slot in a rate, are left to run out.
  expect(
    (await direct.client.keys('*')).filter((key) =>
      /:(order|gate):(?!pause:|fleet:rate:.*-leases)/.test(key),
    ),
  ).toEqual([]);
  expect(await direct.notifier.tenants.get('acme')).toMatchObject({ pending: 0 });
  return taken.size;
}

test.each([
  ['with no sweep', false],
  ['with kills and changed channels', true],
])(
  'random accepts, outcomes and clock steps, %s: nothing is lost, order is kept, no slot leaks',
  async (_name, hasAccidents) => {
    let delivered = 0;
    for (let seed = 1; seed <= Number(process.env.TEST_SEEDS ?? 5); seed++)
      delivered += await play(seed, hasAccidents);
    expect(delivered).toBeGreaterThan(50);
  },
  120_000,
);

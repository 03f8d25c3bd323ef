import { expect, test } from '@jest/globals';
import type { EventType } from '../../src/contract/event.js';
import { gather } from '../../src/dispatch/gather.js';
import { createRandom } from '../faults/harness/random.js';
import { sampleEvent } from '../support/events.js';
import { DELIVERED, REFUSED, RETRY, slack, useGate, type DirectGate } from './direct.js';
import { LONG_BACKOFF } from './support.js';

const openGate = useGate();

const gatherFor = (direct: DirectGate, id: string) =>
  gather(direct.context.store, { id, data: direct.inFlight.get(id)!.job.data });
const idsOf = (waiting: { id: string }[]) => waiting.map(({ id }) => id);
const statesOf = async ({ notifier }: DirectGate) =>
  (await notifier.deliveries.list({ limit: 500 })).items.map(({ state }) => state);

test('a digest gathers what is queued, in line or behind an older one, and nothing that is not to go', async () => {
  const direct = await openGate(LONG_BACKOFF);
  await direct.accept(slack('a'), 'job.failed', 1);
  await direct.notifier.channels.delete('a');
  await direct.accept('a', 'job.run.failed', 2);
  await direct.run();
  const backingOff = await direct.accept(slack('a'), 'job.failed', 3);
  await direct.answer((await direct.run())[0], RETRY);
  direct.pass(1100);
  const [leader, inLine, behind] = [
    await direct.accept('a', 'job.failed', 4),
    await direct.accept('a', 'job.failed', 5),
    await direct.accept('a', 'job.recovered', 4),
  ];
  expect(await direct.run()).toEqual([leader]);
  const queued = await direct.accept('a', 'job.run.failed', 6);
  await direct.accept('a', 'job.recovered', 3);
  await direct.accept({ ...slack('a'), url: 'wrong' }, 'job.recovered', 5);
  await direct.accept('a', 'job.failed', 5);
  await direct.accept(slack('twin'), 'job.failed', 7);
  const gathered = idsOf(await gatherFor(direct, leader));
  expect(gathered).toEqual([leader, behind, inLine, queued]);
  expect(gathered).not.toContain(backingOff);
});

test('of a job that has flapped hundreds of times, a digest takes the oldest, up to its present state', async () => {
  const direct = await openGate();
  const events = Array.from({ length: 901 }, (_, run) =>
    sampleEvent({ type: run % 2 ? 'job.recovered' : 'job.failed' }),
  );
  const receipts = await direct.notifier.enqueue(events.map((event) => ({ event, channels: [slack('a')] })));
  const { id } = (await direct.step())!;
  await direct.client.config('RESETSTAT');
  expect(idsOf(await gatherFor(direct, id))).toEqual(
    receipts.slice(0, 149).map(({ delivery_id }) => delivery_id),
  );
  const [, calls] = /cmdstat_zrange:calls=(\d+)/.exec(await direct.client.info('commandstats'))!;
  expect(Number(calls)).toBeLessThan(10);
});

test('a bulk replay does not send an old failure after the recovery that a digest is carrying', async () => {
  const direct = await openGate();
  await direct.accept(slack('a'), 'job.failed', 1);
  await direct.answer((await direct.run())[0], REFUSED);
  for (const job of [2, 3, 4, 5, 6]) await direct.accept('a', 'job.failed', job);
  await direct.accept('a', 'job.recovered', 1);
  direct.pass(1100);
  expect(await direct.run()).toHaveLength(1);
  expect(await direct.notifier.deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 1 });
});

test('what a digest may be carrying cannot be cancelled, and what waits behind a single message can', async () => {
  const direct = await openGate(LONG_BACKOFF);
  const cancel = (id: string) =>
    direct.notifier.deliveries.cancel(id).then(
      ({ reason }) => reason?.code,
      ({ code }) => code,
    );
  const backingOff = await direct.accept(slack('a'));
  await direct.answer((await direct.run())[0], RETRY);
  direct.pass(1100);
  const ids: string[] = [];
  for (const job of [1, 2, 3, 4, 5, 6, 7, 8]) ids.push(await direct.accept('a', 'job.failed', job));
  const twin = await direct.accept(slack('twin'));
  const [leader] = await direct.run();
  expect(await cancel(ids[1])).toBe('cancelled');

  await gatherFor(direct, leader);
  expect([await cancel(ids[2]), await cancel(backingOff), await cancel(twin)]).toEqual([
    'in_flight',
    'cancelled',
    'cancelled',
  ]);
  await direct.answer(leader, RETRY);
  expect(await cancel(ids[2])).toBe('cancelled');

  direct.pass(1100);
  const [next] = await direct.run();
  const others = (await gatherFor(direct, next)).slice(1);
  await direct.answer(next, DELIVERED, { digest: { id: 'one', others } });
  expect(await cancel(ids[7])).toBe('in_flight');
  await direct.upkeep();
  expect(await cancel(ids[7])).toBe('not_pending');
});

test('the newest alerts are gathered, however long the line is', async () => {
  const direct = await openGate();
  const messages = Array.from({ length: 600 }, (_, id) =>
    [id, id + 600].map((job) => ({ event: sampleEvent({ job: { id: job } }), channels: [slack('a')] })),
  );
  for (const half of [0, 1]) await direct.notifier.enqueue(messages.map((pair) => pair[half]));
  const newest = await direct.accept('a', 'job.failed', 5000);
  expect(idsOf(await gatherFor(direct, (await direct.run())[0]))).toContain(newest);
});

test('a worker that dies after a digest has gone out leaves none of it to be sent again', async () => {
  const direct = await openGate();
  const messages = Array.from({ length: 150 }, (_, id) => ({
    event: sampleEvent({ job: { id } }),
    channels: [slack('a')],
  }));
  await direct.notifier.enqueue(messages);
  const [leader] = await direct.run();
  const others = (await gatherFor(direct, leader)).slice(1);
  await direct.answer(leader, DELIVERED, { digest: { id: 'one', others }, diesAfter: true });
  const later = await direct.accept('a', 'job.failed', 1000);
  direct.pass(5000);
  expect(await direct.run()).toEqual([]);
  await direct.upkeep();
  expect(await direct.run()).toEqual([later]);
  const { items } = await direct.notifier.deliveries.list({ state: 'delivered', limit: 500 });
  expect(items.map(({ digest_id }) => digest_id)).toEqual(Array(150).fill('one'));
});

test('one that is covered while it is going to sleep is woken to end', async () => {
  const direct = await openGate();
  const leader = await direct.accept(slack('a'), 'job.failed', 1);
  await direct.run();
  const id = await direct.accept('a', 'job.failed', 2);
  const job = await direct.take();
  const { waitMs } = await direct.gate.enter(id, job.data, job.token!);
  await direct.answer(leader, DELIVERED, { digest: { id: 'one', others: [{ id, data: job.data }] } });
  await direct.upkeep();
  await job.moveToDelayed(Date.now() + waitMs, job.token);
  await direct.upkeep();
  await direct.run();
  expect(await statesOf(direct)).toEqual(['delivered', 'delivered']);
});

test.each([1, 2, 3])(
  'seed %d: through failed requests and kills, each is covered once, and in order',
  async (seed) => {
    const [direct, random] = [await openGate({ NOTIFY_MAX_ATTEMPTS: '1000' }), createRandom(seed, 'digests')];
    const accepted = new Map<string, string | undefined>();
    const heard: string[] = [];
    async function acceptSome() {
      for (let count = random.between(0, 12); count > 0; count--) {
        const [type, job] = [
          random.pick<EventType>(['job.failed', 'job.recovered', 'job.run.failed']),
          random.pick([1, 2, 3, 4, 5, 6]),
        ];
        accepted.set(
          await direct.accept(slack('a'), type, job),
          type === 'job.run.failed' ? undefined : `${job}`,
        );
      }
    }
    for (let round = 0; round < 200 && (round < 15 || heard.length < accepted.size); round++) {
      if (round < 15) await acceptSome();
      for (const leader of await direct.run()) {
        if (round < 15) await acceptSome();
        const gathered = await gatherFor(direct, leader);
        const jobs = new Set(
          gathered
            .filter((_, index) => index === 0 || random.chance(0.2))
            .map(({ data }) => data.event.job.id),
        );
        const others = gathered.slice(1).filter(({ data }) => jobs.has(data.event.job.id));
        if (random.chance(0.15)) await direct.kill(leader)();
        else if (random.chance(0.25)) await direct.answer(leader, RETRY);
        else {
          heard.push(leader, ...idsOf(others));
          const digest =
            others.length > 0
              ? { id: leader, others: others.toSorted((a, b) => (a.id < b.id ? -1 : 1)) }
              : undefined;
          await direct.answer(leader, DELIVERED, { digest, diesAfter: random.chance(0.2) });
        }
      }
      direct.pass(2100);
      if (random.chance(0.6)) await direct.upkeep();
    }
    await direct.upkeep();
    expect(await direct.run()).toEqual([]);
    expect(heard.toSorted()).toEqual([...accepted.keys()]);
    for (const job of '123456') {
      const own = heard.filter((id) => accepted.get(id) === job);
      expect(own).toEqual(own.toSorted());
    }
    expect(await statesOf(direct)).toEqual(Array(accepted.size).fill('delivered'));
  },
);

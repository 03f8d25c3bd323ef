import { expect, test } from '@jest/globals';
import type { EventType } from '../../src/contract/event.js';
import { createRandom } from '../faults/harness/random.js';
import { sampleEvent } from '../support/events.js';
import { leftovers } from '../support/stored.js';
import { DELIVERED, REFUSED, RETRY, slack, useDispatcher, type DirectDispatcher } from './direct.js';
import { acceptMany, answerNext, stateOf } from './steps.js';
import { LONG_BACKOFF } from './support.js';

const openDispatcher = useDispatcher();
const DIGESTS = { NOTIFY_DIGESTS: 'true' };

/** Delivers an attempt, and gives all that its message covered, oldest first. */
async function deliver(direct: DirectDispatcher, id: string) {
  await direct.answer(id, DELIVERED);
  // The pace lets nothing start.
  expect(await direct.run()).toEqual([]);
  const { deliveries } = direct.notifier;
  const { digest_id } = await deliveries.get(id);
  if (digest_id === null) return [id];
  const covered: string[] = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await deliveries.list({ state: 'delivered', limit: 500, cursor });
    covered.push(...page.items.filter((each) => each.digest_id === digest_id).map((each) => each.id));
    cursor = page.next_cursor;
  }
  return covered.reverse();
}

const deliverNext = async (direct: DirectDispatcher) => deliver(direct, (await direct.run())[0]);

test('a digest covers what waits in line or behind an older one, and nothing that is not to go', async () => {
  const direct = await openDispatcher({ ...DIGESTS, ...LONG_BACKOFF });
  await direct.accept(slack('a'), 'job.failed', 1);
  await direct.notifier.channels.delete('a');
  await direct.accept('a', 'job.run.failed', 2);
  await direct.run();
  // One that backs off, and one behind it.
  for (const type of ['job.failed', 'job.recovered'] as const) {
    direct.pass(1100);
    await direct.accept(slack('a'), type, 3);
    await answerNext(direct, RETRY);
  }
  const owed = [
    await direct.accept('a', 'job.failed', 4),
    await direct.accept('a', 'job.failed', 5),
    await direct.accept('a', 'job.recovered', 4),
    ...(await acceptMany(direct, 'a', 3, 'job.failed')),
  ];
  await direct.run();
  owed.push(await direct.accept('a', 'job.run.failed', 6));
  await direct.accept({ ...slack('a'), url: 'wrong' }, 'job.recovered', 8);
  await direct.accept(slack('twin'), 'job.run.failed', 7);
  direct.pass(1100);
  expect(await deliverNext(direct)).toEqual(owed);
});

test('of a job that has flapped hundreds of times, each digest takes the oldest, and ends on its present state', async () => {
  const direct = await openDispatcher(DIGESTS);
  const events = Array.from({ length: 401 }, (_, run) =>
    sampleEvent({ type: run % 2 ? 'job.recovered' : 'job.failed' }),
  );
  const receipts = await direct.notifier.enqueue(events.map((event) => ({ event, channels: [slack('a')] })));
  const heard = await deliverNext(direct);
  expect([heard.length > 100, events[heard.length - 1].type]).toEqual([true, 'job.failed']);
  for (let messages = 1; heard.length < events.length && messages < 10; messages++) {
    direct.pass(1100);
    heard.push(...(await deliverNext(direct)));
  }
  expect(heard).toEqual(receipts.map(({ delivery_id }) => delivery_id));
});

test('a bulk replay does not send an old failure after the recovery that a digest is carrying', async () => {
  const direct = await openDispatcher(DIGESTS);
  await direct.accept(slack('a'), 'job.failed', 1);
  await answerNext(direct, REFUSED);
  await acceptMany(direct, 'a', 5, 'job.failed');
  await direct.accept('a', 'job.recovered', 1);
  direct.pass(1100);
  expect(await direct.run()).toHaveLength(1);
  expect(await direct.notifier.deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 1 });
});

test('what a digest may be carrying cannot be cancelled, and what waits behind a single message can', async () => {
  const direct = await openDispatcher({ ...DIGESTS, ...LONG_BACKOFF });
  const cancel = (id: string) =>
    direct.notifier.deliveries.cancel(id).then(
      ({ reason }) => reason?.code,
      ({ code }) => code,
    );
  const backingOff = await direct.accept(slack('a'));
  await direct.run();
  const ids = await acceptMany(direct, 'a', 9, 'job.failed');
  expect(await cancel(ids[1])).toBe('cancelled');
  await direct.answer(backingOff, RETRY);

  const twin = await direct.accept(slack('twin'));
  direct.pass(1100);
  const [leader] = await direct.run();
  expect([await cancel(ids[2]), await cancel(backingOff), await cancel(twin)]).toEqual([
    'in_flight',
    'cancelled',
    'cancelled',
  ]);
  await direct.answer(leader, RETRY);
  expect(await cancel(ids[2])).toBe('cancelled');

  direct.pass(1100);
  expect(await deliverNext(direct)).toEqual(ids.slice(3));
});

test('the newest alert is in the next digest, however long the line is', async () => {
  const direct = await openDispatcher(DIGESTS);
  await direct.accept(slack('a'));
  await answerNext(direct);
  for (const count of [510, 510]) await acceptMany(direct, 'a', count, 'job.recovered');
  const newest = await direct.accept('a', 'job.failed', 5000);
  await direct.run();
  direct.pass(1100);
  await answerNext(direct);
  await direct.run();
  expect(await stateOf(direct, newest)).toBe('delivered');
});

test.each([1, 2, 3])(
  'seed %d: through failed requests and kills, each is covered once, and in order',
  async (seed) => {
    const direct = await openDispatcher({
      ...DIGESTS,
      NOTIFY_BACKOFF_BASE_MS: '2000',
      NOTIFY_BACKOFF_MAX_MS: '2000',
    });
    const random = createRandom(seed, 'digests');
    // The job of each alert and recovery.
    const accepted = new Map<string, number | undefined>();
    const [messages, killed] = [new Array<string[]>(), new Set<string>()];
    async function acceptSome() {
      for (let count = random.between(0, 6); count > 0; count--) {
        const type = random.pick<EventType>(['job.failed', 'job.recovered', 'job.run.failed']);
        const job = random.between(1, 6);
        accepted.set(await direct.accept(slack('a'), type, job), type === 'job.run.failed' ? undefined : job);
      }
    }
    for (let round = 0; round < 40; round++) {
      const isStormy = round < 15;
      if (isStormy) await acceptSome();
      for (const id of await direct.run()) {
        if (isStormy) await acceptSome();
        if (random.chance(0.2) && !killed.has(id)) {
          killed.add(id);
          await direct.kill(id)();
        } else if (isStormy && random.chance(0.25)) await direct.answer(id, RETRY);
        else messages.push(await deliver(direct, id));
      }
      direct.pass(2100);
    }
    const heard = messages.flat();
    const { items } = await direct.notifier.deliveries.list({ limit: 500 });
    const owed = items.filter(({ reason }) => reason?.code !== 'superseded').map(({ id }) => id);
    expect([items.length, heard.toSorted()]).toEqual([accepted.size, owed.reverse()]);
    for (let job = 1; job <= 6; job++) {
      const own = heard.filter((id) => accepted.get(id) === job);
      expect(own).toEqual(own.toSorted());
    }
    expect(Math.max(...messages.map(({ length }) => length))).toBeGreaterThan(5);
    expect([await direct.run(), await leftovers(direct.client)]).toEqual([[], []]);
  },
);

import { expect, test } from '@jest/globals';
import { leftovers } from '../support/stored.js';
import { DELIVERED, RETRY, useGate, webhook, type DirectGate } from './direct.js';
import { stateOf } from './steps.js';

const openGate = useGate();

/** Passes the time, and gives what was tried. Whatever `isTaken` is delivered. */
async function play(
  direct: DirectGate,
  seconds: number,
  isTaken: (id: string) => boolean,
  isUnanswered = false,
) {
  const tried: string[] = [];
  for (let passed = 0; passed < seconds; passed += passed < 40 ? 1 : 20) {
    for (let id; ([id] = await direct.run()).length > 0; tried.push(id))
      await direct.answer(id, isTaken(id) ? DELIVERED : RETRY, { isUnanswered });
    direct.pass(passed < 40 ? 1000 : 20_000);
  }
  return tried;
}

test.each([0, 600])(
  'a new alert arrives within 30 s of a recovery that the receiver has refused for %d s, and is the last word',
  async (seconds) => {
    const direct = await openGate();
    const recovery = await direct.accept(webhook('a'), 'job.recovered');
    await play(direct, seconds, () => false);
    const alert = await direct.accept('a', 'job.failed');
    expect((await play(direct, 20, (id) => id === alert)).at(-1)).toBe(alert);
    expect([await stateOf(direct, recovery), await stateOf(direct, alert)]).toEqual([
      'superseded',
      'delivered',
    ]);
    expect(await direct.notifier.deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 1 });
    expect((await direct.notifier.notices.list()).items.map(({ type }) => type)).not.toContain(
      'delivery.failed',
    );
    expect(await leftovers(direct.client)).toEqual([]);
  },
);

test.each([
  ['answers everything with 503', false, 1],
  ['does not answer', true, 0],
])('a receiver that %s gets every event in order once it is back', async (_name, isUnanswered, tries) => {
  const direct = await openGate();
  const ids: string[] = [];
  for (const type of ['job.failed', 'job.recovered', 'job.failed'] as const)
    ids.push(await direct.accept(webhook('a'), type));
  const tried = await play(direct, 400, () => false, isUnanswered);
  expect(tried.filter((id) => id !== ids[0])).toHaveLength(tries);
  expect(await play(direct, 800, () => true)).toEqual(ids);
});

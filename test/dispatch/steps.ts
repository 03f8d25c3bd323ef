import { expect } from '@jest/globals';
import type { EventType } from '../../src/contract/event.js';
import type { Outcome } from '../../src/providers/provider.js';
import { encodePlans, queuePlans, receiptsOf } from '../../src/intake/queue-plans.js';
import { sampleEvent } from '../support/events.js';
import { DELIVERED, type DirectDispatcher } from './direct.js';

export const MARGIN_MS = 50;

/** One delivery for each of so many jobs. */
export async function acceptMany(
  { notifier }: DirectDispatcher,
  channel: unknown,
  count: number,
  type: EventType = 'job.run.failed',
) {
  const events = Array.from({ length: count }, (_, id) => sampleEvent({ type, job: { id: 100 + id } }));
  const receipts = await notifier.enqueue(events.map((event) => ({ event, channels: [channel] })));
  return receipts.map(({ delivery_id }) => delivery_id!);
}

/** A test send that nobody waits for. */
export async function acceptTest({ context }: DirectDispatcher, id: string) {
  const event = sampleEvent({ type: 'job.run.succeeded' });
  const plan = { jobId: 0, channels: [{ id }], event, targets: [{ id }], isTest: true };
  const [result] = await queuePlans(context.store, encodePlans([{ plan }]), { mostPerChannel: 1000 });
  return receiptsOf(plan, result)[0].delivery_id!;
}

/** Exactly one attempt starts, and ends like this. */
export async function answerNext(direct: DirectDispatcher, outcome = DELIVERED) {
  const started = await direct.run();
  expect(started).toHaveLength(1);
  await direct.answer(started[0], outcome);
  return started[0];
}

/** Answers all that can start without time passing, and gives those. A `gone` counts as an invalid request. */
export async function answerAll(
  direct: DirectDispatcher,
  outcomeOf: (id: string) => Outcome = () => DELIVERED,
) {
  const all: string[] = [];
  for (let started; (started = await direct.run()).length > 0; all.push(...started))
    await Promise.all(
      started.map((id) => {
        const outcome = outcomeOf(id);
        return direct.answer(id, outcome, { isInvalid: outcome.kind === 'gone' });
      }),
    );
  return all;
}

/** Nothing starts until just before this wait is over, and what is given back starts just after. */
export async function startsAfter(direct: DirectDispatcher, waitMs: number) {
  expect(await direct.run()).toEqual([]);
  direct.pass(waitMs - MARGIN_MS);
  expect(await direct.run()).toEqual([]);
  direct.pass(2 * MARGIN_MS);
  return direct.run();
}

/** What starts first, in a time that is passed by the second. */
export async function startsWithin(direct: DirectDispatcher, mostMs: number) {
  for (let passedMs = 0; ; passedMs += 1000) {
    const started = await direct.run();
    if (started.length > 0 || passedMs >= mostMs) return started;
    direct.pass(1000);
  }
}

/** The code of its reason if it has failed, and otherwise its state. */
export async function stateOf({ notifier }: DirectDispatcher, id: string) {
  const { state, reason } = await notifier.deliveries.get(id);
  return state === 'failed' ? reason!.code : state;
}

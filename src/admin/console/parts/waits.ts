import type { Standstill } from '../../../operations/lookups.js';
import { describeWait, waitReasons, type WaitReason } from '../../../store/deliveries/waiting.js';
import { clock, counted, duration, number, secondsSince } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { closureOf, type Inspected } from '../inspect.js';
import { WAITS } from '../words.js';
import { table } from './table.js';

const RESTARTS = { paused: 'the queue is resumed', no_worker: 'a worker runs' };

/** Whether it waits for something that stops its whole channel. */
export const isHeld = ({ waiting }: Pick<Inspected, 'waiting'>): boolean =>
  waiting?.reason === 'retry_after' || waiting?.reason === 'shortage';

/** Why a pending delivery waits, and whether "Send now" would end that. */
export function whyItWaits(delivery: Inspected): { words: Content; canSendNow: boolean } {
  const { waiting, standstill } = delivery;
  if (waiting === null) return { words: 'It is being sent now.', canSendNow: false };
  const closure = closureOf(delivery);
  if (closure !== undefined) {
    const when = standstill ? `if that is still so when ${RESTARTS[standstill]}` : 'in a moment';
    return { words: `${closure}, so it fails unsent ${when}.`, canSendNow: false };
  }
  const { reason, until } = waiting;
  const end =
    until === null || secondsSince(until) >= 0
      ? WAITS[reason].end
      : html`${reason === 'paused' ? 'Even if it is resumed, this does not go' : 'Not'} before
        ${clock(until)}, in ${duration(-secondsSince(until))}.`;
  return {
    words: html`${describeWait(waiting)} ${end} ${standstill === 'no_worker' && 'No worker is running.'}`,
    canSendNow: reason === 'backoff' && standstill === undefined,
  };
}

/** What becomes of the deliveries of a channel or a tenant that is switched off, until it is `undone`. */
export function whileSwitchedOff(
  pending: number,
  standstill: Standstill,
  undone: 'enabled' | 'resumed' | 'enabled and its tenant resumed',
): string {
  const theirs = counted(pending, 'pending delivery', 'pending deliveries');
  const fate = standstill
    ? `Its ${theirs} will wait until ${RESTARTS[standstill]}, and fail then unless it is ${undone} first. `
    : `Its ${theirs} will fail. `;
  return `${pending > 0 ? fate : ''}New deliveries are refused until it is ${undone}, and can be replayed then.`;
}

export function waitTable(waitOf: (reason: WaitReason) => { count: number; longest_seconds: number }): Html {
  const rows = waitReasons
    .map((reason) => ({ reason, ...waitOf(reason) }))
    .filter(({ count }) => count > 0)
    .toSorted((left, right) => right.count - left.count);
  return table(
    rows,
    [
      { title: 'Why', cell: ({ reason }) => WAITS[reason].name },
      { title: 'Deliveries', kind: 'number', cell: ({ count }) => number(count) },
      { title: 'Longest', kind: 'number', cell: ({ longest_seconds }) => duration(longest_seconds) },
    ],
    'Nothing is waiting.',
    'narrow',
  );
}

import type { EventType, WebhookEvent } from '../../../src/contract/event.js';
import { sampleEvent } from '../../support/events.js';
import { senderOf, type ChatType } from '../chat/channels.js';
import { read } from '../chat/reading.js';

export const nameOf = (id: number) => `Nightly invoice sync, no. ${String(id).padStart(4, '0')}`;
export const linkOf = (id: number) =>
  `https://cronengine.com/jobs/history?a=1&job_id=${String(id).padStart(4, '0')}`;
export const range = (length: number, first = 1) => Array.from({ length }, (_, index) => first + index);

/** A word of its own for each number, as errors that differ only in numbers are one group. */
export const wordOf = (id: number) => String(id).replace(/\d/g, (digit) => 'ghijklmnop'[digit]);

type Changes = Parameters<typeof sampleEvent>[0];

export function eventOf(type: EventType, id: number, changes: Changes = {}): WebhookEvent {
  return sampleEvent({
    ...changes,
    type,
    job: { id, name: nameOf(id), history_url: linkOf(id), ...changes.job },
  });
}

export const failed = (id: number, changes?: Changes) => eventOf('job.failed', id, changes);
export const recovered = (id: number, changes?: Changes) => eventOf('job.recovered', id, changes);

/** One digest as its reader sees it. It throws if the provider would refuse it, or if it pings anyone. */
export function digest(type: ChatType, events: readonly WebhookEvent[], unread?: number) {
  const { request, covered } = senderOf(type).digest(events, undefined, unread);
  return { ...read(type, request), covered, events: covered.map((index) => events[index]!) };
}

/** Digests what is left, until nothing is. */
export function drain(type: ChatType, events: readonly WebhookEvent[]) {
  const messages = [];
  for (let left = events; left.length > 0;) {
    const message = digest(type, left);
    if (message.covered[0] !== 0) throw new Error('The first event is not covered.');
    messages.push(message);
    const covered = new Set(message.covered);
    left = left.filter((_, index) => !covered.has(index));
  }
  return messages;
}

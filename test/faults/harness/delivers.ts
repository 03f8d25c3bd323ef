import { inspect } from 'node:util';
import { expect } from '@jest/globals';
import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import type { Producer, Site } from './site.js';

export const messageTo = (site: Site, channel = 'one') => ({
  event: sampleEvent(),
  channels: [site.webhook(channel)],
});

export const arrivalOf = ({ receiver }: Site, { event }: ReturnType<typeof messageTo>) =>
  waitFor(
    `${event.id} to arrive`,
    () => receiver.requests.some(({ headers }) => headers['x-cronengine-event-id'] === event.id),
    40_000,
  );

/** Sends a message by each way in, repeating a call that throws, and waits for each to arrive and be recorded. */
export async function deliversEveryWay(site: Site, producer: Producer) {
  for (const send of [producer.library, producer.inbox, producer.stream]) {
    const message = messageTo(site);
    await waitFor('a call to be acknowledged', () => send(message).catch(() => false));
    await arrivalOf(site, message);
    await waitFor('the history to have it', async () => {
      const query = { event: message.event.id, state: 'delivered' } as const;
      return (await producer.notifier.deliveries.list(query)).items.length;
    });
  }
}

/** Checks that a call fails as `unavailable` within the five seconds promised, and gives all that the error shows. */
export async function refusalOf(call: () => Promise<unknown>) {
  const started = performance.now();
  const error = await call().catch((thrown) => thrown);
  expect(performance.now() - started).toBeLessThan(5000);
  expect(error).toMatchObject({ name: 'NotifyError', code: 'unavailable' });
  return inspect(error, { depth: null });
}

/** Sends until the refusal names the cause. The first may come before a slow handshake has shown what is wrong. */
export const refusalNaming = (cause: RegExp, site: Site, producer: Producer) =>
  waitFor(`a refusal that names ${cause}`, async () => {
    const refusal = await refusalOf(() => producer.library(messageTo(site)));
    return cause.test(refusal) && refusal;
  });

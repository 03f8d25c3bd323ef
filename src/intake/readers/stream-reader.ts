import { randomUUID } from 'node:crypto';
import { withSpan } from '../accept-span.js';
import { createAccept } from '../accept.js';
import { toRetryableRecord } from '../inbox-record.js';
import { within, rest } from '../../base/deadline.js';
import { openStore, type Store } from '../../redis/connection.js';
import { createBatchReader } from './batch.js';
import { readEntry, type Entry } from './entry.js';
import { createStreamHeadroomCheck } from './headroom.js';
import { WAITING_FOR_MENDING, type InboxParts } from './parts.js';
import { fetchBatch, takeTurn, waitForEntry } from './stream.js';

const LOOK_AGAIN_MS = 500;

/** Reads the stream whenever this worker has its lease, and deletes each batch once that is accepted. */
export function startStreamReader(given: InboxParts): { stop(): Promise<void> } {
  // Or a Redis that the stream has filled would refuse the very writes that empty it.
  const parts = { ...given, store: { ...given.store, mayOverfill: true } };
  const { store, settings, timings, keyring, queues, complain } = parts;
  const lease = { reader: randomUUID(), leaseMs: timings.readerLeaseMs };
  const stopping = new AbortController();
  const { signal } = stopping;
  const accept = createAccept(parts, createStreamHeadroomCheck(parts));
  const readBatch = createBatchReader(parts, withSpan(parts.tracing, 'stream', accept));
  let done: string[] = [];
  let listener: Store | undefined;
  let listening: Promise<unknown> | undefined;

  /** An entry that keeps meeting a damaged record becomes a job of the inbox, where it can wait to be retried. */
  function setAside({ id, data, enqueuedAt }: Entry): Promise<unknown> {
    const options = { jobId: `entry-${id}`, timestamp: enqueuedAt };
    return queues.inbox.add('entry', toRetryableRecord(data, keyring), options);
  }

  async function listen(): Promise<void> {
    // The main connection reports what is wrong with Redis, and the next turn finds what is wrong with the key.
    listener ??= openStore(settings, 'worker', () => undefined);
    const heard = (listening ??= waitForEntry(listener, timings.idleMs)
      .catch(() => rest(LOOK_AGAIN_MS, signal))
      .finally(() => (listening = undefined)));
    // That connection may be the only one that is down.
    const deadline = performance.now() + timings.idleMs + LOOK_AGAIN_MS;
    let hasHeard = false;
    while (!hasHeard && !signal.aborted && performance.now() < deadline)
      hasHeard = (await within(LOOK_AGAIN_MS, heard, () => 'not yet')) !== 'not yet';
  }

  async function step(): Promise<unknown> {
    const turn = await takeTurn(store, lease, done);
    done = [];
    if (turn.count === undefined || signal.aborted) return rest(LOOK_AGAIN_MS, signal);
    if (turn.count === 0) return listen();
    const entries = (await fetchBatch(store, turn)).map(([origin, content]) =>
      readEntry(origin, content, parts),
    );
    for (const { entry, fault } of await readBatch(entries)) if (fault !== undefined) await setAside(entry);
    done = entries.map(({ id }) => id);
  }

  const leave = (): Promise<unknown> => takeTurn(store, lease, done, true).catch(() => undefined);

  async function run(): Promise<void> {
    while (!signal.aborted) {
      await step().catch(async (error: unknown) => {
        if (!signal.aborted) complain(WAITING_FOR_MENDING, error);
        // A worker without this trouble can take over meanwhile.
        await leave();
        await rest(timings.readerRestMs, signal);
      });
    }
    await leave();
  }

  const running = run();
  return {
    async stop() {
      stopping.abort();
      listener?.redis.disconnect();
      await running;
    },
  };
}

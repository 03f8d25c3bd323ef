import { Cluster, Command, type Redis } from 'ioredis';
import type { Store } from './connection.js';
import { readRedisInfo } from './info.js';
import { readScript } from './lua-source.js';
import { isWaitDenied, LONGEST_WAIT_MS, unconfirmed, watchReplicas } from './replica-watch.js';

const MARK = readScript('redis/mark-replicated');

/** Runs work that writes, and throws `unavailable` unless enough replicas then have all that it wrote or read. */
export type Replicated = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** The connection that takes our writes. Its `identity` changes whenever another server may be at the far end. */
interface Link {
  node: Redis;
  identity: object;
}

function linkOf({ redis, prefix }: Store): Link | undefined {
  if (!(redis instanceof Cluster)) return { node: redis, identity: redis.stream };
  const [address] = redis.slots[new Command('get', [`${prefix}:`]).getSlot()] ?? [];
  const node = redis.nodes().find(({ options }) => [options.host, options.port].join(':') === address);
  // A Cluster replaces a node's client rather than reconnecting it.
  return node && { node, identity: node };
}

/** How many replicas have all writes so far, once `wanted` have or the time is up. */
async function waitFor({ prefix }: Store, node: Redis, wanted: number, longestMs: number): Promise<number> {
  // WAIT covers only what its connection has written, and a repeat writes nothing. Replicas take writes in order,
  // so one that has this mark has all that came before it.
  const [, replicas] = await Promise.all([
    node.eval(MARK, 1, `${prefix}:fleet:replicated`),
    node.wait(wanted, longestMs),
  ]);
  return replicas;
}

export async function mayWait(store: Store): Promise<boolean> {
  try {
    await linkOf(store)?.node.wait(0, 0);
    return true;
  } catch (error) {
    if (isWaitDenied(error)) return false;
    throw error;
  }
}

/** `required` is NOTIFY_REDIS_REPLICAS. Without it, one replica is waited for whenever there is any. */
export function requireReplicas(
  store: Store,
  required: number | undefined,
  now = (): number => performance.now(),
): Replicated {
  if (required === 0) return (work) => work();
  let checking: { identity: object; check: () => Promise<void> } | undefined;
  let latest: Promise<unknown> = Promise.resolve();
  let next: Promise<object | undefined> | undefined;

  function createCheck(node: Redis): () => Promise<void> {
    if (required === undefined) {
      // `WAIT 0 0` cannot count them: Redis 7.0 leaves out all that lag behind the connection's last command, even AUTH.
      const count = async (): Promise<number | undefined> => (await readRedisInfo(store)).replicas;
      const hasSentinel = Boolean(node.options.sentinels?.length);
      return watchReplicas(
        { hasSentinel, count, wait: (longestMs) => waitFor(store, node, 1, longestMs) },
        now,
      );
    }
    return async () => {
      const replicas = await waitFor(store, node, required, LONGEST_WAIT_MS);
      if (replicas < required)
        throw unconfirmed(
          `NOTIFY_REDIS_REPLICAS is ${required}, and ${replicas} of Redis's replicas confirmed the request.`,
        );
    };
  }

  /** Gives the identity of the connection whose writes are confirmed. */
  async function confirm(): Promise<object | undefined> {
    const link = linkOf(store);
    if (link === undefined) return undefined;
    const { node, identity } = link;
    if (checking?.identity !== identity) checking = { identity, check: createCheck(node) };
    await checking.check();
    return linkOf(store)?.identity === identity ? identity : undefined;
  }

  /** One WAIT at a time, shared by all the work that ended before it began. */
  function nextConfirmation(): Promise<object | undefined> {
    if (next !== undefined) return next;
    next = latest.then(() => {
      next = undefined;
      return confirm();
    });
    latest = next.catch(() => undefined);
    return next;
  }

  return async (work) => {
    const before = linkOf(store)?.identity;
    const result = await work();
    const identity = await nextConfirmation();
    if (identity === undefined || identity !== before)
      throw unconfirmed('The connection to Redis changed before the request was confirmed.');
    return result;
  };
}

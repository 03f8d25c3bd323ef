import { Cluster, Command, type Redis } from 'ioredis';
import { NotifyError } from '../base/errors.js';
import type { Store } from './connection.js';

// WAIT holds up every command behind it on its connection, and a call must fail within five seconds.
const LONGEST_WAIT_MS = 500;
const MARK_KEPT_MS = 60_000;

/** Runs work that writes, and throws `unavailable` unless enough replicas then have all that it wrote or read. */
export type Replicated = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** The connection that takes our writes. Its `identity` changes whenever another server may be at the far end. */
interface Link {
  node: Redis;
  identity: object;
}

interface Confirmation {
  identity: object | undefined;
  replicas: number;
}

function linkOf({ redis, prefix }: Store): Link | undefined {
  if (!(redis instanceof Cluster)) return { node: redis, identity: redis.stream };
  const [address] = redis.slots[new Command('get', [`${prefix}:`]).getSlot()] ?? [];
  const node = redis.nodes().find(({ options }) => [options.host, options.port].join(':') === address);
  // A Cluster replaces a node's client rather than reconnecting it.
  return node && { node, identity: node };
}

async function confirm(store: Store, required: number): Promise<Confirmation> {
  const link = linkOf(store);
  if (link === undefined) return { identity: undefined, replicas: 0 };
  // WAIT covers only what its connection has written, and a repeat writes nothing. Replicas take writes in order,
  // so one that has this mark has all that came before it.
  const [, replicas] = await Promise.all([
    link.node.set(`${store.prefix}:fleet:replicated`, '', 'PX', MARK_KEPT_MS),
    link.node.wait(required, LONGEST_WAIT_MS),
  ]);
  return { identity: linkOf(store)?.identity === link.identity ? link.identity : undefined, replicas };
}

function unconfirmed(why: string): NotifyError {
  return new NotifyError('unavailable', `${why} It may have taken effect; repeating it is safe.`);
}

export function requireReplicas(store: Store, required: number): Replicated {
  if (required === 0) return (work) => work();
  let latest: Promise<unknown> = Promise.resolve();
  let next: Promise<Confirmation> | undefined;

  /** One WAIT at a time, shared by all the work that ended before it began. */
  function nextConfirmation(): Promise<Confirmation> {
    if (next !== undefined) return next;
    next = latest.then(() => {
      next = undefined;
      return confirm(store, required);
    });
    latest = next.catch(() => undefined);
    return next;
  }

  return async (work) => {
    const before = linkOf(store)?.identity;
    const result = await work();
    const { identity, replicas } = await nextConfirmation();
    if (identity === undefined || identity !== before)
      throw unconfirmed('The connection to Redis changed before its replicas had confirmed the request.');
    if (replicas < required)
      throw unconfirmed(
        `NOTIFY_REDIS_REPLICAS is ${required}, and ${replicas} of Redis's replicas confirmed the request.`,
      );
    return result;
  };
}

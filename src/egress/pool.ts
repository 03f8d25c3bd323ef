import { LRUCache } from 'lru-cache';
import { Connection, keyOf, type Route, type Target } from './connection.js';
import { createTrust } from './trust.js';

const MOST_IDLE_CONNECTIONS = 512;

/**
 * Every socket of egress, within one budget. Idle connections are kept by target, and are the first to go
 * when room is needed. A request never waits for a connection.
 */
export class ConnectionPool {
  readonly #route: Route;
  readonly #budget: number;
  readonly #mostIdle: number;
  readonly #byTarget = new Map<string, Connection[]>();
  readonly #idleOldestFirst = new Set<Connection>();
  /** Idle or not. */
  readonly #connections = new Set<Connection>();
  #claimed = 0;

  constructor(budget: number, extraAuthority?: string, mostIdle = MOST_IDLE_CONNECTIONS, proxy?: URL) {
    this.#budget = budget;
    this.#mostIdle = mostIdle;
    this.#route = {
      proxy,
      secureContext: createTrust(extraAuthority),
      // A resumed session skips the certificate check, so it is kept for its own target, and not for long.
      sessions: new LRUCache({
        maxSize: 8 * 2 ** 20,
        sizeCalculation: (session) => session.length,
        ttl: 3_600_000,
      }),
    };
  }

  takeIdle(target: Target): Connection | undefined {
    const idle = this.#byTarget.get(keyOf(target))?.at(-1);
    if (idle === undefined) return undefined;
    this.#forget(idle);
    idle.isReused = true;
    return idle;
  }

  /** Gives nothing when the whole budget is busy. */
  open(target: Target): Connection | undefined {
    if (!this.#makeRoom(1)) return undefined;
    const connection = new Connection(target, this.#route, (closed) => {
      this.#connections.delete(closed);
      if (this.#idleOldestFirst.has(closed)) this.discard(closed);
    });
    this.#connections.add(connection);
    return connection;
  }

  /** Keeps room for sockets that are not connections, until the result is called. They get half at most. */
  claim(count: number): (() => void) | undefined {
    if (this.#claimed + count > this.#budget / 2 || !this.#makeRoom(count)) return undefined;
    this.#claimed += count;
    return () => (this.#claimed -= count);
  }

  release(connection: Connection): void {
    if (!connection.isOpen) {
      this.discard(connection);
      return;
    }
    this.#byTarget.set(connection.key, [...(this.#byTarget.get(connection.key) ?? []), connection]);
    this.#idleOldestFirst.add(connection);
    this.#discardIdleWhile(() => this.#idleOldestFirst.size > this.#mostIdle);
  }

  discard(connection: Connection): void {
    this.#connections.delete(connection);
    this.#forget(connection);
    connection.destroy();
  }

  discardIdle(): void {
    this.#discardIdleWhile(() => true);
  }

  #makeRoom(count: number): boolean {
    const isFull = (): boolean => this.#connections.size + this.#claimed + count > this.#budget;
    this.#discardIdleWhile(isFull);
    return !isFull();
  }

  #discardIdleWhile(isNeeded: () => boolean): void {
    for (const oldest of this.#idleOldestFirst) {
      if (!isNeeded()) return;
      this.discard(oldest);
    }
  }

  #forget(connection: Connection): void {
    if (!this.#idleOldestFirst.delete(connection)) return;
    const others = this.#byTarget.get(connection.key)?.filter((other) => other !== connection) ?? [];
    if (others.length > 0) this.#byTarget.set(connection.key, others);
    else this.#byTarget.delete(connection.key);
  }
}

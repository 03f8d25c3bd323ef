import { createSecureContext, rootCertificates } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { Connection, keyOf, type Target, type TlsState } from './connection.js';

const MOST_IDLE_CONNECTIONS = 512;

/**
 * Idle connections by target, with one bound over all of them. A request never waits for a connection:
 * the busy ones are bounded by the worker's concurrency.
 */
export class ConnectionPool {
  readonly #tls: TlsState;
  readonly #mostIdle: number;
  readonly #byTarget = new Map<string, Connection[]>();
  readonly #oldestFirst = new Set<Connection>();

  constructor(extraAuthority?: string, mostIdle = MOST_IDLE_CONNECTIONS) {
    this.#mostIdle = mostIdle;
    this.#tls = {
      secureContext: createSecureContext(
        extraAuthority === undefined ? {} : { ca: [...rootCertificates, extraAuthority] },
      ),
      // A resumed session skips the certificate check, so it is kept for its own target, and not for long.
      sessions: new LRUCache({
        maxSize: 8 * 2 ** 20,
        sizeCalculation: (session) => session.length,
        ttl: 3_600_000,
      }),
    };
  }

  take(target: Target): Connection {
    const idle = this.#byTarget.get(keyOf(target))?.at(-1);
    if (idle === undefined) return this.open(target);
    this.#forget(idle);
    idle.isReused = true;
    return idle;
  }

  open(target: Target): Connection {
    return new Connection(target, this.#tls, (closed) => {
      if (this.#oldestFirst.has(closed)) this.#evict(closed);
    });
  }

  release(connection: Connection): void {
    if (!connection.isOpen) {
      connection.destroy();
      return;
    }
    this.#byTarget.set(connection.key, [...(this.#byTarget.get(connection.key) ?? []), connection]);
    this.#oldestFirst.add(connection);
    for (const oldest of this.#oldestFirst) {
      if (this.#oldestFirst.size <= this.#mostIdle) break;
      this.#evict(oldest);
    }
  }

  close(): void {
    for (const connection of this.#oldestFirst) this.#evict(connection);
  }

  #evict(connection: Connection): void {
    this.#forget(connection);
    connection.destroy();
  }

  #forget(connection: Connection): void {
    this.#oldestFirst.delete(connection);
    const others = this.#byTarget.get(connection.key)?.filter((other) => other !== connection) ?? [];
    if (others.length > 0) this.#byTarget.set(connection.key, others);
    else this.#byTarget.delete(connection.key);
  }
}

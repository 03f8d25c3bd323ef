import { within } from '../base/deadline.js';
import { codeOf } from '../base/errors.js';
import type { Connection, Target } from './connection.js';
import type { Setback } from './failure.js';
import type { ConnectionPool } from './pool.js';

const LONGEST_HEAD_START_MS = 2000;
// However short the deadline, this many silent addresses get their turn.
const LEAST_TURNS = 5;

interface Dialled {
  /** Open, unless no address could be reached. */
  connection?: Connection;
  setbacks: Setback[];
  /** Set when there was no room for a single socket. */
  isFull?: true;
}

/**
 * An open connection to the first of the targets that gives one. The next is tried as soon as one fails,
 * and beside one that is slow: giving that up would shut out a receiver whose addresses are all slow.
 */
export async function dial(
  pool: ConnectionPool,
  targets: readonly Target[],
  deadline: number,
  mayReuse: boolean,
): Promise<Dialled> {
  const headStartMs = Math.min(LONGEST_HEAD_START_MS, (deadline - performance.now()) / LEAST_TURNS);
  const untried = [...targets];
  const underWay = new Map<Connection, Promise<[Connection, unknown]>>();
  const setbacks: Setback[] = [];

  function giveUp(connection: Connection, code?: string): void {
    underWay.delete(connection);
    pool.discard(connection);
    setbacks.push({ connection, code });
  }

  function start(target: Target): boolean {
    let connection = pool.open(target);
    const [oldest] = underWay.keys();
    if (connection === undefined && oldest !== undefined) {
      giveUp(oldest);
      connection = pool.open(target);
    }
    if (connection === undefined) return false;
    underWay.set(
      connection,
      connection.opened.then((error) => [connection, error]),
    );
    return true;
  }

  try {
    while (performance.now() < deadline) {
      const target = untried.shift();
      const idle = target && mayReuse ? pool.takeIdle(target) : undefined;
      if (idle !== undefined) return { connection: idle, setbacks };
      if (target !== undefined && !start(target)) return { setbacks, isFull: true };
      if (underWay.size === 0) break;

      const waitMs = Math.min(deadline - performance.now(), untried.length > 0 ? headStartMs : Infinity);
      const [connection, error] = await within(waitMs, Promise.race(underWay.values()), () => []);
      if (connection === undefined) continue;
      if (error === undefined) {
        underWay.delete(connection);
        return { connection, setbacks };
      }
      giveUp(connection, codeOf(error) ?? 'UNKNOWN');
    }
    return { setbacks };
  } finally {
    for (const connection of underWay.keys()) giveUp(connection);
  }
}

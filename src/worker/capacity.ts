import type { Logger } from '../base/logger.js';
import type { Settings } from '../base/settings.js';
import type { Claim } from '../dispatch/turn.js';
import { SLOW_MS } from './deliver.js';

// Redis serves nobody else during a turn.
export const MOST_IN_A_TURN = 32;
const FEW = 4;
/** An attempt takes several rounds of the event loop, so this keeps our own part of it to a fraction of a second. */
const LONGEST_ROUND_MS = 40;
// What a worker waits on is bounded by its memory too, of which a large event takes as much as several sockets.
const SOCKETS_PER_SLOT = 8;
// Each attempt at a hung receiver costs a handshake, so the pool must not start many in a second.
const POOL_SHARE = 1 / 8;
const CHARACTERS_PER_SOCKET = 32_768;

/** A worker takes no more jobs than it has sockets for, which leaves the rest to other workers. */
export function fitToCapacity(settings: Settings, capacity: number, logger: Logger): Settings {
  if (settings.concurrency <= capacity) return settings;
  logger.warn(
    { concurrency: capacity, wanted: settings.concurrency },
    'the limit on open files is too low for NOTIFY_CONCURRENCY; raise it with ulimit -n',
  );
  return { ...settings, concurrency: capacity };
}

const weightOf = ({ data }: Claim): number => Math.ceil(data.length / CHARACTERS_PER_SOCKET);

/**
 * How much more a worker can carry. Its CPU bounds how many attempts it starts at a time. An attempt has one of its
 * slots for the first second, and after that only a socket. Channels that keep failing get a part of either.
 */
export class Capacity {
  readonly #slots: number;
  readonly #sockets: number;
  /** The attempts that have a slot, and when each began, oldest first. */
  readonly #young = new Map<Claim, number>();
  #weight = 0;
  #youngPooled = 0;
  #stride = FEW;
  #busyMs = performance.eventLoopUtilization().active;

  constructor(slots: number, sockets: number) {
    this.#slots = slots;
    // The rest is for look-ups, and for a second address beside a slow one.
    this.#sockets = Math.max(slots, Math.min(slots * SOCKETS_PER_SLOT, Math.floor((sockets * 3) / 4)));
  }

  /** With the time after which there is more room, if time alone makes that. */
  room(): { want: number; wantPooled: number; growsInMs: number } {
    const now = performance.now();
    let growsInMs = Infinity;
    for (const [claim, startedAt] of this.#young) {
      growsInMs = startedAt + SLOW_MS - now;
      if (growsInMs > 0) break;
      growsInMs = Infinity;
      this.#freeSlot(claim);
    }
    const free = Math.min(this.#slots - this.#young.size, this.#sockets - this.#weight);
    const want = Math.max(0, Math.min(free, Math.floor(this.#stride)));
    const poolSlots = Math.ceil(this.#slots * POOL_SHARE);
    const pooled = Math.min(want, poolSlots - this.#youngPooled, Math.ceil(this.#sockets / 2) - this.#weight);
    const wantPooled = Math.max(0, pooled);
    return { want, wantPooled, growsInMs: wantPooled > 0 ? Infinity : growsInMs };
  }

  /** Takes what a turn has claimed. The next may claim more if this one was full, and the loop has kept up. */
  take(claims: readonly Claim[]): void {
    const [now, busyMs] = [performance.now(), performance.eventLoopUtilization().active];
    for (const claim of claims) {
      this.#young.set(claim, now);
      this.#weight += weightOf(claim);
      if (claim.isPooled) this.#youngPooled++;
    }
    const wanted = Math.max(FEW, 1.5 * claims.length, 0.9 * this.#stride);
    const affordable = (this.#stride * LONGEST_ROUND_MS) / (busyMs - this.#busyMs);
    this.#stride = Math.max(1, Math.min(wanted, affordable, 1.5 * this.#stride, MOST_IN_A_TURN));
    this.#busyMs = busyMs;
  }

  release(claim: Claim): void {
    this.#weight -= weightOf(claim);
    this.#freeSlot(claim);
  }

  #freeSlot(claim: Claim): void {
    if (this.#young.delete(claim) && claim.isPooled) this.#youngPooled--;
  }
}

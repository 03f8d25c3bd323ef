import type { Failure } from './failure.js';

const SHORTEST_GAP_MS = 1000;
const LONGEST_GAP_MS = 15_000;

/** A proxy or relay that this worker cannot use. Each judges for itself, so one broken network stops no other. */
export class OutageGate {
  #outage: { failure: Failure; since: number; triedAt: number } | undefined;

  /** Lets one send through now and then, less often as the outage goes on. */
  check(): Failure | undefined {
    if (this.#outage === undefined) return undefined;
    const [now, { failure, since, triedAt }] = [performance.now(), this.#outage];
    if (now - triedAt < Math.min(SHORTEST_GAP_MS + (triedAt - since) / 2, LONGEST_GAP_MS)) return failure;
    this.#outage.triedAt = now;
    return undefined;
  }

  close(failure: Failure): Failure {
    const now = performance.now();
    this.#outage = { failure, since: this.#outage?.since ?? now, triedAt: now };
    return failure;
  }

  open(): void {
    this.#outage = undefined;
  }
}

import type { Failure } from './failure.js';

const PROBE_EVERY_MS = 2000;

/** Remembers that a server of our own is out of order, so that a probe waits for it and no delivery does. */
export class Breaker {
  readonly #probe: () => Promise<Failure | undefined>;
  #failure: Failure | undefined;
  #probing: Promise<Failure | undefined> | undefined;
  #probedAt = -Infinity;

  /** `probe` gives what is wrong with the server, if anything, and never rejects. */
  constructor(probe: () => Promise<Failure | undefined>) {
    this.#probe = probe;
  }

  /** What is known to be wrong. Asking is what keeps the probes going. */
  failure(): Failure | undefined {
    if (this.#failure !== undefined) this.suspect();
    return this.#failure;
  }

  trip(failure: Failure): void {
    this.#failure = failure;
  }

  /** For trouble that one customer's destination could cause, and so must not stop the others. */
  suspect(): void {
    if (performance.now() - this.#probedAt > PROBE_EVERY_MS) void this.probe();
  }

  /** Callers at the same time share one. */
  probe(): Promise<Failure | undefined> {
    return (this.#probing ??= this.#probe().then((failure) => {
      [this.#failure, this.#probing, this.#probedAt] = [failure, undefined, performance.now()];
      return failure;
    }));
  }
}

/** Lets a few go at once. Whoever waits holds a worker's slot, so nobody waits for long, or behind a standstill. */
export class Turns {
  readonly #longestWaitMs: number;
  readonly #waiting = new Set<() => void>();
  #free: number;
  #takenAt = 0;

  constructor(count: number, longestWaitMs: number) {
    this.#free = count;
    this.#longestWaitMs = longestWaitMs;
  }

  /** Gives nothing if the work got no turn. */
  async run<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    if (this.#free > 0) this.#free--;
    else if (!(await this.#wait())) return undefined;
    this.#takenAt = performance.now();
    try {
      return await work();
    } finally {
      const [next] = this.#waiting;
      if (next === undefined) this.#free++;
      else next();
    }
  }

  #wait(): Promise<boolean> | false {
    if (performance.now() - this.#takenAt > this.#longestWaitMs) return false;
    return new Promise((resolve) => {
      const end = (hasTurn = true): void => {
        clearTimeout(timer);
        this.#waiting.delete(end);
        resolve(hasTurn);
      };
      const timer = setTimeout(end, this.#longestWaitMs, false);
      this.#waiting.add(end);
    });
  }
}

/** A figure, with the least and the most that a round gave. */
export interface Figure {
  value: number;
  least: number;
  most: number;
}

/** Milliseconds on a clock that every process of the machine shares. */
export function clock(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** By nearest rank, so it is always a value that was measured. */
export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function figureOf(rounds: readonly number[]): Figure {
  return { value: median(rounds), least: Math.min(...rounds), most: Math.max(...rounds) };
}

/** Per second, without the first and last tenth, in which a worker fills and empties its slots. */
export function steadyRate(times: readonly number[]): number {
  return (0.8 * times.length * 1000) / (percentile(times, 0.9) - percentile(times, 0.1));
}

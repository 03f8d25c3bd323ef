/** Counts the moments, given in order, that fall within the last `lengthMs`. */
export function createWindow(lengthMs: number) {
  const moments: number[] = [];
  let [oldest, most] = [0, 0];

  function countAt(now: number): number {
    while ((moments[oldest] ?? Infinity) <= now - lengthMs) oldest++;
    return moments.length - oldest;
  }

  return {
    countAt,
    /** Gives the count with this moment in it. */
    add(at: number): number {
      moments.push(at);
      const count = countAt(at);
      most = Math.max(most, count);
      return count;
    },
    /** How long until there are fewer than `limit`. */
    untilBelow: (limit: number, now: number) =>
      Math.max(0, (moments.at(-limit) ?? -Infinity) + lengthMs - now),
    most: () => most,
  };
}

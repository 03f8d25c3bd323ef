import { setImmediate } from 'node:timers/promises';

/**
 * Sends parts in order, and has `parts` make the next while Redis works on this one. Only one is under way at a time:
 * Redis could take a second after it had refused the first, and would serve nobody else between them.
 */
export async function sendInTurn<Part>(
  parts: Iterator<Part>,
  send: (part: Part) => Promise<void>,
): Promise<void> {
  let next = parts.next();
  while (!next.done) {
    // A command leaves only at the end of its tick.
    [, next] = await Promise.all([send(next.value), setImmediate().then(() => parts.next())]);
  }
}

/** What `make` gives for each stretch of so many items, made when it is asked for. */
export function* stretchesOf<Item, Part>(
  items: readonly Item[],
  length: number,
  make: (stretch: Item[]) => Part,
): Generator<Part> {
  for (let start = 0; start < items.length; start += length) yield make(items.slice(start, start + length));
}

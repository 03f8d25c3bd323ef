import { createHash } from 'node:crypto';

/** Numbers that depend only on the seed, the stream's name and how many were drawn before. */
export function createRandom(seed: number, stream: string) {
  let drawn = 0;
  const fraction = () =>
    createHash('sha256').update(`${seed} ${stream} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least: number, most: number) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    chance: (probability: number) => fraction() < probability,
    pick: <Item>(items: readonly Item[]) => items[between(0, items.length - 1)],
    shuffle: <Item>(items: readonly Item[]) =>
      items
        .map((item) => ({ item, place: fraction() }))
        .sort((left, right) => left.place - right.place)
        .map(({ item }) => item),
  };
}

export type Random = ReturnType<typeof createRandom>;

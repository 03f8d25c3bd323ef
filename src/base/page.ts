/** Part of a list, newest first. Pass `next_cursor` back as `cursor` for the next part. */
export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** The first `limit` of what was found. Finding one more shows that there is another page. */
export function pageOf<Item>(
  found: readonly Item[],
  limit: number,
  cursorOf: (last: Item) => string,
): Page<Item> {
  const last = found.length > limit ? found[limit - 1] : undefined;
  return { items: found.slice(0, limit), next_cursor: last === undefined ? null : cursorOf(last) };
}

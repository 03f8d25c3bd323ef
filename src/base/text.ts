/** Cuts text to at most `limit` UTF-16 units, the mark included, never inside a character. */
export function shorten(text: string, limit: number, mark = '…'): string {
  if (text.length <= limit) return text;
  return text.slice(0, Math.max(0, limit - mark.length)).replace(/[\ud800-\udbff]$/, '') + mark;
}

export const CUT_MARK = ' … [truncated] … ';

/** The same, but keeps both ends: an error's cause is usually its last line. */
export function shortenMiddle(text: string, limit: number, mark = CUT_MARK): string {
  if (text.length <= limit) return text;
  const half = Math.floor((limit - mark.length) / 2);
  if (half < 1) return shorten(text, limit);
  return shorten(text, half, '') + mark + text.slice(-half).replace(/^[\udc00-\udfff]/, '');
}

/** A moment in the contract's form: UTC, whole seconds. */
export function toSeconds(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

/** The form in which names are searched, whatever their letter case. */
export const folded = (text: string): string => text.normalize('NFKC').replace(/\s+/g, ' ').toUpperCase();

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

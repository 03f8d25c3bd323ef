/** Cuts text to at most `limit` UTF-16 units, the mark included, never inside a character. */
export function shorten(text: string, limit: number, mark = '…'): string {
  if (text.length <= limit) return text;
  return text.slice(0, Math.max(0, limit - mark.length)).replace(/[\ud800-\udbff]$/, '') + mark;
}

/** A moment in the contract's form: UTC, whole seconds. */
export function toSeconds(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

import { shorten } from '../../base/text.js';
import { readableLine } from '../chat/text.js';

// Cleaning the whole of a thousand long errors would hold up the worker. This leaves room for what it drops.
const MOST_READ = 600;

/** The start of a user's text as one line, or null if none of that would be seen. */
export function excerpt(text: string, limit: number): string | null {
  const line = readableLine(shorten(text.trimStart(), MOST_READ));
  return line === null || line === '…' ? null : shorten(line, limit);
}

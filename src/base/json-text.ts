import { isUtf8 } from 'node:buffer';
import { messageOf } from './errors.js';

export const MOST_ENTRIES = 10_000;
export const MOST_NESTING = 32;
// Parsed, a value of three bytes can take a hundred times as many.
const MOST_VALUES = 250_000;
// Too short to be nested deeply enough to overflow a stack.
const LONGEST_UNPRUNED = 1000;
const NOT_FINITE = /NaN|Infinity/;

const decoder = new TextDecoder();

/** The text without its byte-order mark, or undefined if the bytes are not UTF-8. */
export function decodeUtf8(bytes: Buffer): string | undefined {
  // UTF-16 with no mark is valid UTF-8, full of zeros.
  return isUtf8(bytes) && !bytes.includes(0) ? decoder.decode(bytes) : undefined;
}

/**
 * Empties what is nested too deep and ends what has too many entries, each a little past its limit, so that the
 * result is still seen to be past it. Python's NaN and Infinity become a number that is as plainly wrong. Gives
 * nothing if too many values remain.
 */
export function pruneJson(text: string): string | undefined {
  if (text.length <= LONGEST_UNPRUNED && !NOT_FINITE.test(text)) return text;
  const [kept, entries]: [string[], number[]] = [[], []];
  let [from, depth, values, skippedAt] = [0, 0, 0, Infinity];
  for (let at = 0; at < text.length && values <= MOST_VALUES; at++) {
    const character = text[at];
    if (character === '"') {
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === '\\') at++;
    } else if ((character === 'N' || character === 'I') && depth < skippedAt) {
      const word = character === 'N' ? 'NaN' : 'Infinity';
      // Anything else is not JSON, and the parser stops there too.
      if (!text.startsWith(word, at)) break;
      values++;
      kept.push(text.slice(from, at), '1e999 ');
      from = at + word.length;
      at = from - 1;
    } else if (character === ']' || character === '}') {
      if (depth-- === skippedAt) [from, skippedAt] = [at, Infinity];
    } else if (character === '[' || character === '{' || character === ',') {
      if (character !== ',') depth++;
      if (depth >= skippedAt) continue;
      values++;
      const count = (entries[depth] = character === ',' ? (entries[depth] ?? 0) + 1 : 1);
      if (depth <= MOST_NESTING + 1 && count <= MOST_ENTRIES + 1) continue;
      kept.push(text.slice(from, character === ',' ? at : at + 1));
      [from, skippedAt] = [text.length, depth];
    }
  }
  return values > MOST_VALUES ? undefined : kept.join('') + text.slice(from);
}

/** JSON.parse's messages quote the input, which holds credentials, so only a position is passed on, if it gives one. */
export function parseJson(text: string): { value: unknown } | { position?: number; isTooLarge?: true } {
  const pruned = pruneJson(text);
  if (pruned === undefined) return { isTooLarge: true };
  try {
    return { value: JSON.parse(pruned) };
  } catch (error) {
    const position = /at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(messageOf(error))?.[1];
    return position === undefined || pruned !== text ? {} : { position: Number(position) };
  }
}

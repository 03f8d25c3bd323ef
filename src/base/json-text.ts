import { isUtf8 } from 'node:buffer';
import { messageOf } from './errors.js';

const decoder = new TextDecoder();

/** The text without its byte-order mark, or undefined if the bytes are not UTF-8. */
export function decodeUtf8(bytes: Buffer): string | undefined {
  // UTF-16 with no mark is valid UTF-8, full of zeros.
  return isUtf8(bytes) && !bytes.includes(0) ? decoder.decode(bytes) : undefined;
}

/** JSON.parse's messages quote the input, which holds credentials, so only a position is passed on, if it gives one. */
export function parseJson(text: string): { value: unknown } | { position: number | undefined } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    const position = /at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(messageOf(error))?.[1];
    return { position: position === undefined ? undefined : Number(position) };
  }
}

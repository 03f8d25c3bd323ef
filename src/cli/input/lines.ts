import { MOST_BYTES_PER_CALL } from '../../intake/limits.js';
import { NotifyError } from '../../runtime/errors.js';

const NEWLINE = 0x0a;
// A byte-order mark and a carriage return do not count against the limit.
const MOST_LINE_BYTES = MOST_BYTES_PER_CALL + 4;
const MOST_BYTES_SKIPPED = 64 * 2 ** 20;

const NOT_UTF8 = 'The text is not UTF-8; it may be UTF-16 or Latin-1. Save it as UTF-8.';
export const TOO_LARGE = 'It is larger than 1 MiB. Send smaller values, one on each line (JSON Lines).';

/** A line that is not blank. One with a `problem` has no text. */
export interface Line {
  number: number;
  text: string;
  problem?: string;
}

// It also drops a byte-order mark, on every line, as files that were joined have one each.
const decoder = new TextDecoder('utf-8', { fatal: true });

function decode(bytes: Buffer, number: number): Line[] {
  const unreadable = [{ number, text: '', problem: NOT_UTF8 }];
  // UTF-16 with no byte-order mark is valid UTF-8, full of zeros.
  if (bytes.includes(0)) return unreadable;
  try {
    const text = decoder.decode(bytes).trimEnd();
    return text === '' ? [] : [{ number, text }];
  } catch {
    return unreadable;
  }
}

/** The lines that each chunk completes. One past the limit is reported at once, and the rest of it is skipped. */
export async function* readLines(source: AsyncIterable<Buffer>): AsyncGenerator<Line[]> {
  let pieces: Buffer[] = [];
  let size = 0;
  let number = 1;

  function extend(piece: Buffer): Line[] {
    const wasTooLarge = size > MOST_LINE_BYTES;
    size += piece.length;
    if (size > MOST_LINE_BYTES) pieces = [];
    else pieces.push(piece);
    return size > MOST_LINE_BYTES && !wasTooLarge ? [{ number, text: '', problem: TOO_LARGE }] : [];
  }

  function end(): Line[] {
    const bytes = Buffer.concat(pieces);
    [pieces, size] = [[], 0];
    return decode(bytes, number++);
  }

  for await (const chunk of source) {
    const lines: Line[] = [];
    let start = 0;
    for (let stop; (stop = chunk.indexOf(NEWLINE, start)) !== -1; start = stop + 1) {
      lines.push(...extend(chunk.subarray(start, stop)), ...end());
    }
    yield [...lines, ...extend(chunk.subarray(start))];
    if (size > MOST_BYTES_SKIPPED) {
      throw new NotifyError(
        'invalid_message',
        `Line ${number} is far over the limit of 1 MiB, so nothing from there on was read. Write one message on each line.`,
      );
    }
  }
  yield end();
}

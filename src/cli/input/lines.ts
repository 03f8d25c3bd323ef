import { NotifyError } from '../../base/errors.js';
import { decodeUtf8 } from '../../base/json-text.js';

const MOST_LINE_BYTES = 64 * 2 ** 20;
const NOT_UTF8 = 'The text is not UTF-8; it may be UTF-16 or Latin-1. Save it as UTF-8.';

export interface Line {
  number: number;
  text: string;
  problem?: string;
}

function decode(raw: string, number: number): Line[] {
  const text = decodeUtf8(Buffer.from(raw, 'latin1'))?.trimEnd();
  if (text === undefined) return [{ number, text: raw.trimEnd(), problem: NOT_UTF8 }];
  return text === '' ? [] : [{ number, text }];
}

/** The lines that each chunk completes, without blank ones. Node's readline would hold an endless line. */
export async function* readLines(source: AsyncIterable<Buffer>): AsyncGenerator<Line[]> {
  let [rest, number] = ['', 1];
  for await (const chunk of source) {
    // Latin-1 keeps the bytes, so that each line is decoded, and refused, by itself.
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = rest + (lines[0] ?? '');
    rest = lines.pop() ?? '';
    yield lines.flatMap((line) => decode(line, number++));
    if (rest.length > MOST_LINE_BYTES) {
      const message = `Line ${number} is far over the limit of 8 MiB, so nothing from there on was read. Write one message on each line.`;
      throw new NotifyError('invalid_message', message);
    }
  }
  yield decode(rest, number);
}

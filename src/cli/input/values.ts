import { MOST_BYTES_PER_CALL } from '../../intake/limits.js';
import { NotifyError } from '../../runtime/errors.js';
import { canBeJson, findFault } from './json-fault.js';
import { readLines, TOO_LARGE, type Line } from './lines.js';

// Counted for a line with no text, so that a large file in another encoding is given up on early.
const UNREADABLE_LINE_BYTES = 1024;

interface Value {
  line: number;
  value: unknown;
  bytes: number;
}

/** A JSON value and the line that it starts on, or why that line cannot be read. */
export type Entry = Value | { line: number; problem: string };

/** Reads the lines as one value. */
function parse(lines: readonly Line[]): Entry {
  const unreadable = lines.find((line) => line.problem !== undefined);
  if (unreadable?.problem !== undefined) return { line: unreadable.number, problem: unreadable.problem };
  const text = lines.map((line) => line.text).join('\n');
  const first = lines[0]?.number ?? 1;
  try {
    return { line: first, value: JSON.parse(text), bytes: Buffer.byteLength(text) };
  } catch {
    const { offset, problem } = findFault(text);
    return { line: lines[text.slice(0, offset).split('\n').length - 1]?.number ?? first, problem };
  }
}

function isWhole(text: string): boolean {
  try {
    return /^[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

/** The start of the input, held until it proves to be JSON Lines or ends as one value over many lines. */
class Opening {
  readonly lines: Line[] = [];
  #bytes = 0;
  #isBroken = false;
  #endsWhole = false;
  #hasWhole = false;

  get isTooLarge(): boolean {
    return this.#bytes > MOST_BYTES_PER_CALL;
  }

  /** Gives whether this is JSON Lines: a line holds a whole value where a longer value could not have one. */
  add({ text: indented, ...line }: Line): boolean {
    // Indentation is not kept, so it does not count against the limit.
    const text = indented.trimStart();
    const isFirst = this.lines.push({ ...line, text }) === 1;
    const followsWhole = this.#endsWhole;
    this.#bytes += line.problem === undefined ? Buffer.byteLength(text) : UNREADABLE_LINE_BYTES;
    this.#endsWhole = isWhole(isFirst ? text : indented);
    this.#hasWhole ||= this.#endsWhole;
    if (isFirst) this.#isBroken = line.problem !== undefined || !canBeJson(`${text}\n`);
    return this.#endsWhole && (isFirst || followsWhole || this.#isBroken);
  }

  asLines(): Entry[] {
    return this.lines.map((line) => parse([line]));
  }

  finish(): Entry[] {
    const [first] = this.lines;
    if (first === undefined) throw new NotifyError('invalid_message', 'The input is empty.');
    if (this.isTooLarge && !this.#isBroken) return [{ line: first.number, problem: TOO_LARGE }];
    const entry = parse(this.lines);
    const isClosed = /^[\]}]/.test(this.lines.at(-1)?.text ?? '');
    return 'problem' in entry && this.#hasWhole && !isClosed ? this.asLines() : [entry];
  }
}

/** Reads one JSON value, or JSON Lines. Each step gives what has arrived, so a slow pipe's lines do not wait. */
export async function* readValues(source: AsyncIterable<Buffer>): AsyncGenerator<Entry[]> {
  let opening: Opening | undefined = new Opening();
  for await (const lines of readLines(source)) {
    let entries: Entry[] = [];
    for (const line of lines) {
      if (opening === undefined) {
        entries.push(parse([{ ...line, text: line.text.trimStart() }]));
      } else if (opening.add(line)) {
        entries = opening.asLines();
        opening = undefined;
      }
    }
    if (entries.length > 0) yield entries;
    if (opening?.isTooLarge) break;
  }
  if (opening !== undefined) yield opening.finish();
}

import { MOST_BYTES_PER_CALL, TOO_LARGE } from '../../intake/limits.js';
import { NotifyError } from '../../base/errors.js';
import { parseJson } from '../../base/json-text.js';
import { readLines, type Line } from './lines.js';

const PAST_LIMIT = `It ${TOO_LARGE} Write one on each line (JSON Lines).`;
const ADVICE =
  'Check its commas, brackets and straight double quotes. JSON has no comments, NaN or Markdown fence, and JSON Lines end in LF or CRLF.';

/** A JSON value and the line that it starts on, or why that line cannot be read. */
export type Entry = { line: number; value: unknown; bytes: number } | { line: number; problem: string };

function parse(lines: readonly Line[]): Entry {
  const { number: line = 1, problem } = lines.find((each) => each.problem) ?? lines[0] ?? {};
  if (problem !== undefined) return { line, problem };
  const text = lines.map((each) => each.text.trimStart()).join('\n');
  const bytes = Buffer.byteLength(text);
  if (bytes - lines.length >= MOST_BYTES_PER_CALL) return { line, problem: PAST_LIMIT };
  const parsed = parseJson(text);
  if ('value' in parsed) return { line, value: parsed.value, bytes };
  if (parsed.isTooLarge) return { line, problem: PAST_LIMIT };
  if (parsed.position === undefined)
    return { line, problem: `What starts here is not valid JSON. ${ADVICE}` };
  const faulty = lines[text.slice(0, parsed.position).split('\n').length - 1];
  return { line: faulty?.number ?? line, problem: `It is not valid JSON. ${ADVICE}` };
}

const isWhole = (text: string): boolean => /^[[{]/.test(text) && 'value' in parseJson(text);

/**
 * Reads one JSON value, or JSON Lines as they arrive. The input is JSON Lines once a line holds a whole object
 * or array that is not part of a larger value: it is not indented, and follows no `[`, `,` or `:`.
 */
export async function* readValues(source: AsyncIterable<Buffer>): AsyncGenerator<Entry[]> {
  const held: Line[] = [];
  let [isJsonLines, size] = [false, 0];
  for await (const lines of readLines(source)) {
    for (const line of lines) {
      const before = held.at(-1)?.text;
      isJsonLines ||=
        before === undefined ? isWhole(line.text.trim()) : isWhole(line.text) && !/[[,:]$/.test(before);
      // A first line that is too large by itself is no reason to give up on the next.
      if (held.push(line) > 1) size += line.text.trimStart().length;
    }
    if (isJsonLines) yield held.splice(0).map((line) => parse([line]));
    else if (size > MOST_BYTES_PER_CALL) break;
  }
  if (isJsonLines) return;
  if (held.length === 0) throw new NotifyError('invalid_message', 'The input is empty.');
  // A line that was cut after one of those three only seemed to open a larger value, if nothing closes it.
  const entry = parse(held);
  const isCut =
    size <= MOST_BYTES_PER_CALL && 'problem' in entry && !/^\s*[\]}]/.test(held.at(-1)?.text ?? '');
  yield isCut && held.some(({ text }) => isWhole(text)) ? held.map((line) => parse([line])) : [entry];
}

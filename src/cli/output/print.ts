import { codeOf } from '../../base/errors.js';
import { printable, toJson } from './text.js';

const CLEAR_LINE = '\r\x1b[K';
let showsProgress = false;

// Each write learns of its own failure.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

/** Settles once the text is out. A reader that has left, as `head` does, does not stop the command. */
export function write(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  if (showsProgress) process.stderr.write(CLEAR_LINE);
  showsProgress = false;
  return new Promise((resolve, reject) => {
    stream.write(text, (error) => {
      if (error && codeOf(error) !== 'EPIPE') reject(error);
      else resolve();
    });
  });
}

export function printLines(lines: readonly string[], stream?: NodeJS.WriteStream): Promise<void> {
  return write(lines.map((line) => `${printable(line)}\n`).join(''), stream);
}

/** One line on a terminal, which the next output replaces. */
export function showProgress(text: string): void {
  if (!process.stderr.isTTY) return;
  process.stderr.write(CLEAR_LINE + text.slice(0, (process.stderr.columns || 80) - 1));
  showsProgress = true;
}

export interface OutputOptions {
  json?: true | undefined;
}

export function printResult<Result>(
  { json }: OutputOptions,
  result: Result,
  describe: (result: Result) => string[],
): Promise<void> {
  return json ? write(`${toJson(result)}\n`) : printLines(describe(result));
}

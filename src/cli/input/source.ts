import { createReadStream } from 'node:fs';
import { looksLikeCredential } from '../../contract/credentials.js';
import { codeOf } from '../../base/errors.js';
import { wrongUsage } from '../output/failure.js';
import { printLines } from '../output/print.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export async function* readFileBytes(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path);
  } catch (error) {
    // JSON or a URL typed in place of a file's name holds credentials.
    if (/^\s*[[{]|"|:\/\//.test(path)) {
      throw wrongUsage('An argument holds data in place of the name of a file. Put the data in a file.');
    }
    const code = codeOf(error) ?? 'unknown error';
    throw wrongUsage(
      `Cannot read ${looksLikeCredential(path) ? 'the file' : path}: ${CAUSES[code] ?? code}.`,
    );
  }
}

/** A file's bytes or, for `-` or no name, standard input's. */
export async function* readInput(path = '-'): AsyncGenerator<Buffer> {
  if (path === '-' && process.stdin.isTTY) {
    await printLines(['Type or paste JSON, then press Ctrl-D on a line of its own.'], process.stderr);
  }
  yield* path === '-' ? process.stdin : readFileBytes(path);
}

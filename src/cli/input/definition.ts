import { NotifyError } from '../../base/errors.js';
import { readInput } from './source.js';
import { readValues } from './values.js';

export function refuse(message: string): never {
  throw new NotifyError('invalid_channel', message);
}

/** One channel's fields, from a file or standard input. */
export async function readDefinition(file: string | undefined): Promise<unknown> {
  const values: unknown[] = [];
  for await (const entries of readValues(readInput(file))) {
    for (const entry of entries) {
      if ('problem' in entry) refuse(`Line ${entry.line}: ${entry.problem}`);
      if (values.push(entry.value) > 1) refuse(`Line ${entry.line}: Give one definition at a time.`);
    }
  }
  return values[0];
}

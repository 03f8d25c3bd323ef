import { existsSync } from 'node:fs';
import { z } from 'zod';
import { NotifyError } from '../../runtime/errors.js';
import { defineTask, single, withScope } from '../define.js';
import { readInput } from '../input/source.js';
import { readValues } from '../input/values.js';
import { wrongUsage } from '../output/failure.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { describeChannel } from '../output/views.js';

type Given = string | undefined;

/** A lone argument is the file if it reads as a path, and the id otherwise. */
function placeArguments(first: Given, second: Given, option: Given): [id: Given, file: Given] {
  if (second !== undefined && option !== undefined) throw wrongUsage('Name one file, not two.');
  if (first === undefined || (second ?? option) !== undefined) return [first, second ?? option];
  if (/^-$|^\{|[/\\]|\.json$/i.test(first)) return [undefined, first];
  if (!existsSync(first)) return [first, undefined];
  throw wrongUsage(
    `${first} could be an id or a file. Write --file ${first} for the file, or add --file - for the id.`,
  );
}

function refuse(message: string): never {
  throw new NotifyError('invalid_channel', message);
}

async function readDefinition(file: Given): Promise<unknown> {
  const values: unknown[] = [];
  for await (const entries of readValues(readInput(file))) {
    for (const entry of entries) {
      if ('problem' in entry) refuse(`Line ${entry.line}: ${entry.problem}`);
      if (values.push(entry.value) > 1) refuse(`Line ${entry.line}: Give one definition at a time.`);
    }
  }
  return values[0];
}

function withId(definition: unknown, id: Given): unknown {
  if (id === undefined || typeof definition !== 'object' || !definition || Array.isArray(definition))
    return definition;
  const own = z.object({ id: z.coerce.string() }).safeParse({ id, ...definition }).data?.id;
  if (own?.trim() !== id.trim()) refuse("The definition's id differs from the one on the command line.");
  return { ...definition, id };
}

export const put = defineTask('put', 'store a whole definition, read as JSON from a file or standard input', [
  '$0 channels put 12 --file channel.json    # {"type": "webhook", "url": "https://…", "secret": "…"}',
  '$0 channels put channel.json              # the id is in the file',
  '$0 channels put 12 < channel.json',
])
  .argument('[id]', "the channel's id, if the definition has none")
  .argument('[file]', 'the same as --file')
  .addOption(single('--file <file>', 'the file to read; standard input for - or none'))
  .action(async (first: Given, second: Given, options: OutputOptions & { file?: string }) => {
    const [id, file] = placeArguments(first, second, options.file);
    const stored = await withScope(put, async ({ channels }) =>
      channels.put(withId(await readDefinition(file), id)),
    );
    await printResult(options, stored, ({ warning }) => [
      ...describeChannel(stored),
      ...(warning ? ['', `Warning: it is stored, but its addresses are unchecked. ${warning.message}`] : []),
    ]);
  });

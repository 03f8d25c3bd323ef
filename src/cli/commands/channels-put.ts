import { existsSync } from 'node:fs';
import { z } from 'zod';
import { defineTask, single, withScope } from '../define.js';
import { readDefinition, refuse } from '../input/definition.js';
import { wrongUsage } from '../output/failure.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { describeStoredChannel } from '../output/views.js';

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
    await printResult(options, stored, describeStoredChannel);
  });

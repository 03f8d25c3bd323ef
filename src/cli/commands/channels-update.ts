import { defineTask, single, withScope } from '../define.js';
import { readDefinition } from '../input/definition.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { describeStoredChannel } from '../output/views.js';

export const update = defineTask('update', 'change some fields and keep the rest; null removes one', [
  '$0 channels update 12 --file changes.json    # {"url": "https://…"}',
  `echo '{"secret": null}' | $0 channels update 12`,
])
  .argument('<id>', "the channel's id")
  .addOption(single('--file <file>', 'the JSON to read; standard input for - or none'))
  .action(async (id: string, options: OutputOptions & { file?: string }) => {
    const stored = await withScope(update, async ({ channels }) =>
      channels.update(id, await readDefinition(options.file)),
    );
    await printResult(options, stored, describeStoredChannel);
  });

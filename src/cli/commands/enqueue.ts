import { defineTask, takingTenant, withScope } from '../define.js';
import { sendEntries } from '../input/send.js';
import { readInput } from '../input/source.js';
import { readValues } from '../input/values.js';
import { exitCodeOf, FAILED } from '../output/failure.js';
import type { OutputOptions } from '../output/print.js';
import { ReceiptPrinter } from '../output/receipts.js';

export const enqueue = defineTask('enqueue', 'send a JSON message, an array of them, or JSON Lines', [
  '$0 enqueue examples/messages/event.json',
  '$0 enqueue --settings .data/dev.env runs.jsonl --json',
  'tail -f runs.jsonl | $0 enqueue',
])
  .argument('[file]', 'the file to read; standard input for - or none')
  .action(async (file: string | undefined, { json }: OutputOptions) => {
    const printer = new ReceiptPrinter(json === true);
    try {
      await withScope(enqueue, async (notifier) => {
        for await (const { receipts, messages } of sendEntries(notifier, readValues(readInput(file)))) {
          await printer.add(receipts, messages);
        }
      });
    } catch (error) {
      process.exitCode = exitCodeOf(error);
      return printer.fail(error);
    }
    if (printer.counts.rejected + printer.counts.amended > 0) process.exitCode = FAILED;
    return printer.finish();
  });
takingTenant(enqueue);

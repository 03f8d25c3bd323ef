import type { Command } from 'commander';
import { defineTask, takingTenant, withScope } from '../define.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { fields } from '../output/table.js';
import { totalsFields } from '../output/views.js';

export const totals: Command = takingTenant(
  defineTask('totals', "count a tenant's jobs that are down, its channels and what waits", [
    '$0 totals --tenant acme',
  ]),
).action(async (options: OutputOptions) => {
  await printResult(options, await withScope(totals, (notifier) => notifier.totals()), (found) =>
    fields({ ...totalsFields(found), Pending: found.pending }),
  );
});

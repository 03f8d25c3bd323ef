import type { Command } from 'commander';
import { describeWait } from '../../store/deliveries/waiting.js';
import type { DeliveryQuery } from '../../operations/requests.js';
import { shorten } from '../../base/text.js';
import { defineCommand, defineTask, single, takingTenant, withScope } from '../define.js';
import { filters } from '../filters.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { describeDelivery, describePage, describeTime } from '../output/views.js';
import { cancel, replay } from './deliveries-bulk.js';

const list = defineTask('list', 'list deliveries, newest first', [
  '$0 deliveries list --job 7 --since 2026-07-25T08:00:00Z',
  '$0 deliveries list --channel 12 --state failed --since 2h',
])
  .addOption(filters.channel())
  .addOption(filters.job())
  .addOption(single('--event <id>', 'only this event'))
  .addOption(single('--state <state>', 'only pending, delivered or failed ones'))
  .addOption(filters.since())
  .addOption(filters.until())
  .addOption(filters.limit())
  .addOption(filters.cursor())
  .action(async ({ json, ...query }: OutputOptions & DeliveryQuery) => {
    const page = await withScope(list, (notifier) => notifier.deliveries.list(query));
    await printResult({ json }, page, () =>
      describePage(page, 'deliveries', {
        ID: ({ id }) => id,
        ACCEPTED: ({ accepted_at }) => describeTime(accepted_at),
        STATE: ({ state }) => state,
        EVENT: ({ event }) => event.type,
        JOB: ({ event }) => `${event.job.id} ${shorten(event.job.name, 24)}`,
        CHANNEL: ({ channel_id }) => channel_id,
        TRIES: ({ attempts }) => attempts.length,
        REASON: ({ reason, waiting }) =>
          reason ? shorten(reason.message, 80) : waiting && describeWait(waiting),
      }),
    );
  });

function onOneDelivery(name: string, operation: 'get' | 'send', description: string): Command {
  return defineTask(name, description, [`$0 deliveries ${name} d6576b0a1c2d3e`])
    .argument('<id>', "the delivery's id")
    .action(async (id: string, options: OutputOptions, command: Command) => {
      const delivery = await withScope(command, (notifier) => notifier.deliveries[operation](id));
      await printResult(options, delivery, describeDelivery);
    });
}

const show = onOneDelivery('show', 'get', 'show whether a delivery went out and, if not, why');
const send = onOneDelivery('send', 'send', "skip the rest of a pending delivery's backoff");

export const deliveries = defineCommand(
  'deliveries',
  'look through the history; replay, send now or cancel',
  [
    '$0 deliveries list --job 7 --since 2h',
    '$0 deliveries show d6576b0a1c2d3e',
    '$0 deliveries replay --channel 12 --dry-run',
  ],
);
for (const command of [list, show, replay, send, cancel]) deliveries.addCommand(command);
takingTenant(deliveries);

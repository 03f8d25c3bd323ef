import type { Command } from 'commander';
import type { ChannelOperations } from '../../operations/channels.js';
import type { ChannelQuery } from '../../operations/requests.js';
import { defineCommand, defineTask, single, takingTenant, withScope } from '../define.js';
import { filters } from '../filters.js';
import { FAILED } from '../output/failure.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { describeChannel, describeDelivery, describePage } from '../output/views.js';
import { put } from './channels-put.js';
import { update } from './channels-update.js';

const list = defineTask('list', 'list channels, newest first', [
  '$0 channels list',
  '$0 channels list --status failing',
])
  .addOption(single('--status <status>', 'only active, failing, gone or disabled ones'))
  .addOption(single('--name <text>', 'only those with this in their name, in any letter case'))
  .addOption(filters.limit())
  .addOption(filters.cursor())
  .action(async ({ json, ...query }: OutputOptions & ChannelQuery) => {
    const page = await withScope(list, (notifier) => notifier.channels.list(query));
    await printResult({ json }, page, () =>
      describePage(page, 'channels', {
        ID: ({ id }) => id,
        TYPE: ({ type }) => type,
        STATUS: ({ status }) => status,
        PENDING: ({ pending }) => pending,
        SIGNED: ({ signed }) => (signed ? 'yes' : 'no'),
        DESTINATION: ({ destination }) => destination,
        NAME: ({ name }) => name ?? undefined,
        REASON: ({ reason }) => reason?.message,
      }),
    );
  });

function onOneChannel<Result>(
  name: string,
  description: string,
  work: (operations: ChannelOperations, id: string, options: { confirmUrl?: string }) => Promise<Result>,
  describe: (result: Result) => string[],
): Command {
  return defineTask(name, description, [`$0 channels ${name} 12`])
    .argument('<id>', "the channel's id")
    .action(async (id: string, options: OutputOptions & { confirmUrl?: string }, command: Command) => {
      await printResult(
        options,
        await withScope(command, (notifier) => work(notifier.channels, id, options)),
        describe,
      );
    });
}

const show = onOneChannel(
  'show',
  'show a channel, without its credentials',
  (all, id) => all.get(id),
  describeChannel,
);

const remove = onOneChannel(
  'delete',
  'remove a channel and its credentials, and end its pending deliveries',
  (all, id) => all.delete(id).then(() => ({ id, deleted: true })),
  ({ id }) => [`Deleted channel ${id}.`],
);

const test = onOneChannel(
  'test',
  "send a sample event through a worker, once, and show the receiver's answer",
  async (all, id, { confirmUrl }) => {
    const delivery = await all.test(id, { confirm_url: confirmUrl });
    if (delivery.state !== 'delivered') process.exitCode = FAILED;
    return delivery;
  },
  describeDelivery,
).addOption(single('--confirm-url <url>', 'instead, ask the reader to confirm the channel at this link'));

const enable = onOneChannel(
  'enable',
  'let a disabled channel receive again',
  (all, id) => all.enable(id),
  describeChannel,
);

const disable = onOneChannel(
  'disable',
  "fail a channel's deliveries without a request; they can be replayed later",
  (all, id) => all.disable(id),
  describeChannel,
);

export const channels = defineCommand('channels', 'manage channels', [
  '$0 channels put 12 --file channel.json',
  '$0 channels test 12',
  '$0 channels list --status failing',
]);
for (const command of [list, show, put, update, remove, test, enable, disable]) channels.addCommand(command);
takingTenant(channels);

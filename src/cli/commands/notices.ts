import type { NoticeQuery } from '../../operations/requests.js';
import { defineCommand, defineTask, single, takingTenant, withScope } from '../define.js';
import { filters } from '../filters.js';
import { printResult, type OutputOptions } from '../output/print.js';
import { describePage, describeReason, describeTime } from '../output/views.js';

const list = defineTask('list', 'list notices, oldest first', [
  '$0 notices list',
  '$0 notices list --after 1784966950000-0',
])
  .addOption(single('--after <id>', 'only those after this notice'))
  .addOption(filters.limit())
  .action(async ({ json, ...query }: OutputOptions & NoticeQuery) => {
    const page = await withScope(list, (notifier) => notifier.notices.list(query));
    await printResult({ json }, page, ({ items, next_cursor, missed }) => [
      ...(missed ? ['Some notices before these may have been dropped for their age.', ''] : []),
      ...describePage({ items, next_cursor: null }, 'notices', {
        AT: ({ at }) => describeTime(at),
        TYPE: ({ type }) => type,
        CHANNEL: ({ channel_id }) => channel_id,
        JOB: ({ job_id }) => job_id,
        DELIVERY: ({ delivery_id }) => delivery_id,
        REASON: ({ reason }) => describeReason(reason),
      }),
      ...(items.length > 0 ? ['', `For later ones, add --after ${next_cursor ?? ''}`] : []),
    ]);
  });

export const notices = defineCommand('notices', 'read what a scheduler should tell its customers', [
  '$0 notices list',
]).addCommand(list);
takingTenant(notices);

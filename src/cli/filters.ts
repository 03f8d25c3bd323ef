import type { Option } from 'commander';
import { toSeconds } from '../base/text.js';
import { single } from './define.js';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Turns an age such as `2h` into a time. Anything else is the library's to read. */
function readTime(text: string): string {
  const [, count, unit = ''] = /^(\d+)([smhd])$/.exec(text) ?? [];
  const length = UNIT_MS[unit];
  return length === undefined ? text : toSeconds(Math.max(0, Date.now() - Number(count) * length));
}

export const filters = {
  channel: () => single('--channel <id>', 'only this channel'),
  job: () => single('--job <id>', 'only this cron job'),
  since: () =>
    single(
      '--since <time>',
      'accepted at or after: a time with its zone, Unix seconds, or an age (30m, 2h, 7d)',
      readTime,
    ),
  until: () => single('--until <time>', 'accepted at or before, in the same forms', readTime),
  limit: () => single('--limit <count>', 'how many to list, up to 500 (default: 50)'),
  cursor: () => single('--cursor <cursor>', 'go on from an earlier page'),
} satisfies Record<string, () => Option>;

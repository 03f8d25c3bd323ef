import { z } from 'zod';
import { reasonSchema } from '../../base/errors.js';
import type { Scope } from '../../base/names.js';
import { pageOf, type Page } from '../../base/page.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, jsonText, luaList } from '../../redis/script.js';

export const NOTICE_ID = /^\d{1,16}-\d{1,16}$/;

const codeSchema = z
  .enum([...reasonSchema.shape.code.options, 'delivered', 'changed'])
  .describe('delivered and changed say why a channel has recovered.');

// Loose, so that what a newer release writes stops no reader.
const noticeSchema = z.object({
  id: z.string(),
  type: z
    .string()
    .describe(
      'channel.failing, channel.gone, channel.recovered, delivery.failed, message.rejected or message.amended. Skip others.',
    ),
  at: z.string(),
  tenant: z.string().optional(),
  channel_id: z.string().optional(),
  delivery_id: z.string().optional(),
  job_id: z.int().optional(),
  reason: reasonSchema.extend({ code: codeSchema }).optional().catch(undefined),
});

/** Something that a scheduler may want to tell its customer. */
export type Notice = z.infer<typeof noticeSchema>;

export const noticePageSchema = z.object({
  items: z.array(noticeSchema),
  next_cursor: z
    .string()
    .nullable()
    .describe('Pass it back as after. It is null only until the first notice.'),
  missed: z
    .literal(true)
    .optional()
    .describe('Notices between after and these may have been dropped, to make room for newer ones.'),
});

export type NoticePage = z.infer<typeof noticePageSchema>;

interface Stretch {
  tenant: Scope;
  isNewestFirst?: true;
  after?: string | undefined;
  limit: number;
}

const listScript = defineScript<Stretch, { notices: Notice[]; wholeFrom?: string | undefined }>(
  'store/notices/list',
  z.object({ notices: luaList(jsonText(noticeSchema)), wholeFrom: z.string().optional() }),
);

export async function listNotices(store: Store, stretch: Stretch): Promise<NoticePage> {
  const { notices: items, wholeFrom } = await listScript(store, stretch);
  const isMissing = wholeFrom && stretch.after?.localeCompare(wholeFrom, 'en', { numeric: true }) === -1;
  return {
    items,
    next_cursor: items.at(-1)?.id ?? stretch.after ?? null,
    ...(isMissing && { missed: true }),
  };
}

export async function listLatestNotices(store: Store, stretch: Stretch): Promise<Page<Notice>> {
  const { notices } = await listScript(store, { ...stretch, isNewestFirst: true, limit: stretch.limit + 1 });
  return pageOf(notices, stretch.limit, ({ id }) => id);
}

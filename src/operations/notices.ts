import { listNotices, type NoticePage } from '../store/notices/notices.js';
import type { Scope } from '../base/names.js';
import type { Context } from './context.js';
import { noticeQuerySchema, parseRequest, type NoticeQuery } from './requests.js';

export interface NoticeOperations {
  /** Oldest first. To poll, pass `next_cursor` back as `after`. */
  list(query?: NoticeQuery): Promise<NoticePage>;
}

export function createNoticeOperations({ store, use }: Context, tenant: Scope): NoticeOperations {
  return {
    async list(query = {}) {
      const { after, limit } = parseRequest(noticeQuerySchema, query);
      return use(() => listNotices(store, { tenant, after: after ?? undefined, limit }));
    },
  };
}

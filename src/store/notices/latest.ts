import type { Scope } from '../../base/names.js';
import { defineScript, jsonText, luaList } from '../../redis/script.js';
import { noticeSchema, type Notice } from './notices.js';

export const readLatestNotices = defineScript<
  { tenant: Scope; before: string | undefined; limit: number },
  Notice[]
>('store/notices/latest', luaList(jsonText(noticeSchema)));

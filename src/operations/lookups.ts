import { readLatestNotices } from '../store/notices/latest.js';
import type { Notice } from '../store/notices/notices.js';
import type { Scope } from '../base/names.js';
import { findId, type Findings } from './find.js';
import type { Context } from './context.js';
import { readHindrances } from './hindrances.js';
import { incidentQuerySchema, noticeQuerySchema, parseRequest, type Page } from './requests.js';
import { parseTenant } from './tenants.js';

/** Reads that a person needs and a program does not. */
export interface Lookups {
  /** The channels, cron jobs and events that have this id, whoever's they are. */
  find(id: string, cursor?: string): Promise<Findings>;
  /** Newest first. */
  latestNotices(tenant: Scope, cursor?: string): Promise<Page<Notice>>;
  hindrances(): Promise<string[]>;
}

export function createLookups({ store, use }: Context): Lookups {
  return {
    async find(id, given) {
      const { cursor } = parseRequest(incidentQuerySchema, { cursor: given });
      return use(() => findId(store, id, cursor));
    },

    async latestNotices(given, cursor) {
      const tenant = given === undefined ? given : parseTenant(given);
      const before = parseRequest(noticeQuerySchema.shape.after, cursor, 'cursor') ?? undefined;
      const { limit } = noticeQuerySchema.parse({});
      const found = await use(() => readLatestNotices(store, { tenant, before, limit: limit + 1 }));
      const items = found.slice(0, limit);
      return { items, next_cursor: found.length > limit ? (items.at(-1)?.id ?? null) : null };
    },

    hindrances: () => use(() => readHindrances(store)),
  };
}

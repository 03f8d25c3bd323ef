import { z } from 'zod';
import type { Page } from '../../base/page.js';
import { toSeconds } from '../../base/text.js';
import type { Store } from '../../redis/connection.js';
import { stretchesOf } from '../../redis/overlap.js';
import { defineScript, luaList } from '../../redis/script.js';

const WEIGHED_PER_CALL = 25;

export const tenantSchema = z.object({
  id: z.string(),
  status: z.enum(['active', 'suspended']),
  channels: z.int(),
  pending: z.int().describe("Its channels' unfinished deliveries."),
  bytes: z.int().describe("A rough estimate of what it holds of Redis's memory."),
  concurrency: z.int().nullable().describe('Its own limit, or null for NOTIFY_TENANT_CONCURRENCY.'),
  suspended_since: z.string().nullable().describe('It is also null where that is not known.'),
  muted_since: z.string().nullable(),
  muted_until: z.string().nullable(),
});

/** One customer of the scheduler. */
export type Tenant = z.infer<typeof tenantSchema>;
type Stored = Omit<Tenant, 'bytes'>;

const time = z.number().transform(toSeconds).nullable();
const storedSchema = tenantSchema
  .omit({ bytes: true })
  .extend({ suspended_since: time, muted_since: time, muted_until: time });

interface Stretch {
  sort: 'backlog' | 'bytes' | undefined;
  cursor?: string | undefined;
  limit: number;
}

const getScript = defineScript<{ tenant: string }, Stored | null>(
  'store/tenants/get',
  storedSchema.nullable(),
);
const listScript = defineScript<Stretch, Page<Stored>>(
  'store/tenants/list',
  z.object({ items: luaList(storedSchema), next_cursor: z.string().nullable() }),
);
const weighScript = defineScript<{ tenants: string[] }, number[]>('store/tenants/weigh', luaList(z.number()));

/** Says whether more may have changed. */
export const rankTenants = defineScript<{ rechecks?: boolean }, boolean>('store/tenants/rank', z.boolean());

async function withBytes(store: Store, tenants: readonly Stored[]): Promise<Tenant[]> {
  const weights: number[] = [];
  for (const ids of stretchesOf(tenants, WEIGHED_PER_CALL, (stretch) => stretch.map(({ id }) => id)))
    weights.push(...(await weighScript(store, { tenants: ids })));
  return tenants.map((tenant, index) => ({
    ...tenant,
    bytes: 1000 * Math.ceil((weights[index] ?? 0) / 1000),
  }));
}

export async function getTenant(store: Store, tenant: string): Promise<Tenant | undefined> {
  const stored = await getScript(store, { tenant });
  return (await withBytes(store, stored ? [stored] : []))[0];
}

export async function listTenants(store: Store, stretch: Stretch): Promise<Page<Tenant>> {
  const isByBytes = stretch.sort === 'bytes';
  if (isByBytes && stretch.cursor === undefined) while (await rankTenants(store, {}));
  const { items: stored, next_cursor } = await listScript(store, stretch);
  const items = await withBytes(store, stored);
  return { items: isByBytes ? items.sort((left, right) => right.bytes - left.bytes) : items, next_cursor };
}

export interface TenantChange {
  /** 0 goes back to the setting. */
  concurrency?: number | undefined;
  isSuspended?: boolean;
}

/** Says whether the tenant exists. */
export const updateTenant = defineScript<{ tenant: string } & TenantChange, boolean>(
  'store/tenants/update',
  z.boolean(),
);

/** Says whether the tenant exists, or did before an earlier erasure. */
export const beginErasure = defineScript<{ tenant: string }, boolean>('store/tenants/erase', z.boolean());

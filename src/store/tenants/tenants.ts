import { z } from 'zod';
import { toSeconds } from '../../base/text.js';
import { defineScript, luaList } from '../../redis/script.js';

export const tenantSchema = z.object({
  id: z.string(),
  status: z.enum(['active', 'suspended']),
  channels: z.int(),
  pending: z.int().describe("Its channels' unfinished deliveries."),
  concurrency: z.int().nullable().describe('Its own limit, or null for NOTIFY_TENANT_CONCURRENCY.'),
  muted_until: z.string().nullable(),
});

const storedSchema = tenantSchema.extend({ muted_until: z.number().transform(toSeconds).nullable() });

/** One customer of the scheduler. */
export type Tenant = z.infer<typeof tenantSchema>;

export const getTenant = defineScript<{ tenant: string }, Tenant | null>(
  'store/tenants/get',
  storedSchema.nullable(),
);

export const listTenants = defineScript<
  { isByBacklog: boolean; cursor?: string | undefined; limit: number },
  { items: Tenant[]; next_cursor: string | null }
>('store/tenants/list', z.object({ items: luaList(storedSchema), next_cursor: z.string().nullable() }));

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

import type { Page } from '../base/page.js';
import { tenantIdSchema } from '../contract/ids.js';
import { NotifyError } from '../base/errors.js';
import { settle } from './settling/settle.js';
import {
  beginErasure,
  getTenant,
  listTenants,
  updateTenant,
  type Tenant,
  type TenantChange,
} from '../store/tenants/tenants.js';
import type { Context } from './context.js';
import {
  parseRequest,
  tenantFieldsSchema,
  tenantQuerySchema,
  type TenantFields,
  type TenantQuery,
} from './requests.js';

export type TenantId = string | number;

/** A tenant exists from its first channel, report or mute. Any other id throws `not_found`. */
export interface TenantOperations {
  list(query?: TenantQuery): Promise<Page<Tenant>>;
  get(id: TenantId): Promise<Tenant>;
  update(id: TenantId, fields: TenantFields): Promise<Tenant>;
  /** As disabling all its channels, with the reason `tenant_suspended`. */
  suspend(id: TenantId): Promise<Tenant>;
  resume(id: TenantId): Promise<Tenant>;
  /** Removes all that is stored for it, and settles when that is done. Workers finish it if the caller dies. */
  erase(id: TenantId): Promise<void>;
}

export const parseTenant = (id: unknown): string => parseRequest(tenantIdSchema, id, 'tenant');

export function createTenantOperations(context: Context): TenantOperations {
  const { store, use, replicated } = context;

  function notFound(tenant: string): never {
    throw new NotifyError('not_found', `There is no tenant ${tenant}.`);
  }

  const read = async (tenant: string): Promise<Tenant> =>
    (await getTenant(store, tenant)) ?? notFound(tenant);

  async function withTenant<Result>(
    id: TenantId,
    work: (tenant: string) => Promise<Result>,
  ): Promise<Result> {
    const tenant = parseTenant(id);
    return use(() => work(tenant));
  }

  const change = (id: TenantId, fields: TenantChange): Promise<Tenant> =>
    withTenant(id, async (tenant) => {
      if (!(await replicated(() => updateTenant(store, { tenant, ...fields })))) notFound(tenant);
      await settle(context, tenant);
      return read(tenant);
    });

  return {
    async list(query = {}) {
      const { sort, ...page } = parseRequest(tenantQuerySchema, query);
      return use(() => listTenants(store, { ...page, sort: sort === 'newest' ? undefined : sort }));
    },
    get: (id) => withTenant(id, read),
    async update(id, fields) {
      const { concurrency } = parseRequest(tenantFieldsSchema, fields);
      return change(id, { concurrency: concurrency === null ? 0 : concurrency });
    },
    suspend: (id) => change(id, { isSuspended: true }),
    resume: (id) => change(id, { isSuspended: false }),
    erase: (id) =>
      withTenant(id, (tenant) =>
        replicated(async () => {
          // Even one that does not exist may have messages in the inbox.
          const isKnown = await beginErasure(store, { tenant });
          await settle(context, tenant);
          if (!isKnown) notFound(tenant);
        }),
      ),
  };
}

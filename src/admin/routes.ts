import { z } from 'zod';
import { parseRequest, tenantQuerySchema } from '../operations/requests.js';
import type { Route } from './route.js';
import { scopedRoutes } from './scoped-routes.js';

const TENANT_PATH = '/v1/tenants/:tenant';

const tenantRoutes: Readonly<Record<string, Route>> = {
  listTenants: {
    method: 'GET',
    path: '/v1/tenants',
    summary: 'List tenants, newest first or by backlog',
    query: tenantQuerySchema,
    answer: 'TenantPage',
    handle: ({ notifier, query }) => notifier.tenants.list(query),
  },
  getTenant: {
    method: 'GET',
    path: TENANT_PATH,
    summary: 'Show a tenant',
    answer: 'Tenant',
    problems: [404],
    handle: ({ notifier, tenant }) => notifier.tenants.get(tenant),
  },
  updateTenant: {
    method: 'PATCH',
    path: TENANT_PATH,
    summary: 'Give a tenant its own limit on attempts in flight',
    body: {
      schema: 'TenantFields',
      invalid: 'invalid_request',
      advice: 'Send {"concurrency": 64}, for example.',
    },
    answer: 'Tenant',
    problems: [404],
    handle: ({ notifier, tenant, body }) =>
      notifier.tenants.update(tenant, parseRequest(z.looseObject({}), body, 'body')),
  },
  suspendTenant: {
    method: 'POST',
    path: `${TENANT_PATH}/suspend`,
    summary: "Make a tenant's deliveries fail without a request",
    answer: 'Tenant',
    problems: [404],
    handle: ({ notifier, tenant }) => notifier.tenants.suspend(tenant),
  },
  resumeTenant: {
    method: 'POST',
    path: `${TENANT_PATH}/resume`,
    summary: 'Let a suspended tenant receive again',
    answer: 'Tenant',
    problems: [404],
    handle: ({ notifier, tenant }) => notifier.tenants.resume(tenant),
  },
  eraseTenant: {
    method: 'DELETE',
    path: TENANT_PATH,
    summary: 'Remove all that is stored for a tenant, and answer when that is done',
    problems: [404],
    handle: ({ notifier, tenant }) => notifier.tenants.erase(tenant),
  },
};

const fleetRoutes: Readonly<Record<string, Route>> = {
  getOverview: {
    method: 'GET',
    path: '/v1/overview',
    summary: 'Show what waits and why, and what has gone out lately',
    answer: 'Overview',
    handle: ({ notifier }) => notifier.overview(),
  },
  listQueues: {
    method: 'GET',
    path: '/v1/queues',
    summary: 'Show both queues',
    answer: 'Queues',
    handle: async ({ notifier }) => ({ items: await notifier.queues.list() }),
  },
  pauseQueue: {
    method: 'POST',
    path: '/v1/queues/:name/pause',
    summary: 'Stop work on a queue; pausing inbox also stops reading the stream',
    answer: 'Queue',
    handle: ({ notifier, id }) => notifier.queues.pause(id),
  },
  resumeQueue: {
    method: 'POST',
    path: '/v1/queues/:name/resume',
    summary: 'Let work on a paused queue go on',
    answer: 'Queue',
    handle: ({ notifier, id }) => notifier.queues.resume(id),
  },
};

const bothScopes = Object.entries(scopedRoutes).flatMap(([name, route]): [string, Route][] => [
  [name, { ...route, path: `/v1${route.path}` }],
  [
    `${name}OfTenant`,
    {
      ...route,
      path: TENANT_PATH + route.path,
      summary: `${route.summary}, within one tenant`,
      handle: (call) => route.handle({ ...call, notifier: call.notifier.tenant(call.tenant) }),
    },
  ],
]);

/** By operation id. */
export const routes: Readonly<Record<string, Route>> = {
  ...Object.fromEntries(bothScopes),
  ...tenantRoutes,
  ...fleetRoutes,
};

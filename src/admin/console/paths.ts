import type { Scope } from '../../base/names.js';
import { BOARD_PATH, CONSOLE_PATH } from '../access.js';

export type Query = Partial<Record<string, string | undefined>>;

/** Users' ids go in the query: a browser would take `..` or a slash in a path for a step. */
export function pathTo(page: string, query: Query = {}): string {
  const given = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) given.set(name, value);
  return CONSOLE_PATH + page + (given.size === 0 ? '' : `?${given.toString()}`);
}

export const channelPath = (tenant: Scope, id: string): string => pathTo('/channel', { tenant, id });
export const jobPath = (tenant: Scope, id: number | string): string =>
  pathTo('/job', { tenant, id: String(id) });
export const eventPath = (tenant: Scope, event: string): string => pathTo('/deliveries', { tenant, event });
export const tenantPath = (id: string): string => pathTo('/tenant', { id });
export const deliveryPath = (id: string): string => pathTo(`/deliveries/${encodeURIComponent(id)}`);
export const actionPath = (name: string, query: Query): string => pathTo(`/actions/${name}`, query);
export const boardPath = (rest: string): string => `${BOARD_PATH}/queue/${rest}`;

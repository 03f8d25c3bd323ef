import { html } from '../html.js';
import { tenantLink } from './links.js';
import type { Column } from './table.js';

/** Left out where no row has a tenant, or the page is about one. */
export function tenantColumn<Item extends { tenant?: string | undefined }>(
  items: Item[],
  isWanted = true,
): Column<Item> | false {
  if (!isWanted || items.every(({ tenant }) => tenant === undefined)) return false;
  return {
    title: 'Tenant',
    cell: ({ tenant }) => (tenant === undefined ? html`<span class="quiet">none</span>` : tenantLink(tenant)),
  };
}

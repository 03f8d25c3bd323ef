import { NotifyError } from '../../../base/errors.js';
import { html, type Content } from '../html.js';
import type { Page } from '../visit.js';
import { note } from './blocks.js';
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

/** Adds the results below a page's filters. A mistake in a filter is said there, so that it can be mended in place. */
export async function withResults(page: Page, results: () => Promise<Content>): Promise<Page> {
  try {
    return { ...page, body: [page.body, await results()] };
  } catch (error) {
    if (!(error instanceof NotifyError) || error.code !== 'invalid_request') throw error;
    return {
      ...page,
      status: 400,
      body: [page.body, note('bad', html`<p role="alert">${error.message}</p>`)],
    };
  }
}

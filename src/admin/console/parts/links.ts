import type { Scope } from '../../../base/names.js';
import { code, html, text, type Content, type Html } from '../html.js';
import { looksSecret } from '../input.js';
import { channelPath, eventPath, jobPath, tenantPath } from '../paths.js';

const LONGEST_LISTED = 48;

export const link = (path: string, label: Content): Html => html`<a href="${path}">${label}</a>`;

export const tenantLink = (tenant: string): Html => link(tenantPath(tenant), text(tenant, LONGEST_LISTED));

export const ofTenant = (tenant: Scope): Content =>
  tenant !== undefined && html` of tenant ${tenantLink(tenant)}`;

export function channelLink(tenant: Scope, id: string | null): Html {
  if (id === null) return html`<span class="quiet">no usable id</span>`;
  return link(channelPath(tenant, id), text(id, LONGEST_LISTED));
}

export function jobLink(tenant: Scope, id: number, name?: string | null): Html {
  return link(jobPath(tenant, id), name?.trim() ? text(name, LONGEST_LISTED) : `Job ${id}`);
}

/** An event's id is any text, and a filter takes none that looks like a credential. */
export function eventLink(tenant: Scope, id: string): Html {
  return id === '' || looksSecret(id) ? code(id) : link(eventPath(tenant, id), code(id));
}

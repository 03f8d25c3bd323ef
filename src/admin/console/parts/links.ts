import type { Scope } from '../../../base/names.js';
import { looksLikeCredential } from '../../../contract/credentials.js';
import type { Thing } from '../../../operations/find.js';
import { code, html, text, type Content, type Html } from '../html.js';
import { withName, type Match } from '../matches.js';
import { channelPath, deliveryPath, eventPath, jobPath, tenantPath } from '../paths.js';
import type { Visit } from '../visit.js';

/** In a list. Wherever one thing is meant, it is named in full. */
const LONGEST_LISTED = 48;

export const link = (path: string, label: Content): Html => html`<a href="${path}">${label}</a>`;

export function pathOf({ kind, tenant, id }: Thing): string {
  if (kind === 'tenant') return tenantPath(id);
  if (kind === 'delivery') return deliveryPath(id);
  return { job: jobPath, channel: channelPath, event: eventPath }[kind](tenant, id);
}

/** Its name if it has one. A channel keeps its id beside that, as rules and logs know it by that alone. */
export function labelOf({ kind, id, name }: Match, limit = LONGEST_LISTED): Content {
  if (!name?.trim()) return kind === 'job' ? `Job ${id}` : text(id, limit);
  return kind === 'job' ? text(name, limit) : html`${text(name, limit)} (${text(id, limit)})`;
}

/** For a thing that is known to exist. */
export const linkTo = (thing: Match, limit?: number): Html => link(pathOf(thing), labelOf(thing, limit));

export const tenantLink = (id: string, limit?: number): Html => linkTo({ kind: 'tenant', id }, limit);

export const ofTenant = (tenant: Scope): Content =>
  tenant !== undefined && html` of tenant ${tenantLink(tenant, Infinity)}`;

export function channelLink(tenant: Scope, id: string | null, name?: string | null, limit?: number): Html {
  if (!id) return html`<span class="quiet">a channel with no usable id</span>`;
  return linkTo({ kind: 'channel', tenant, id, name }, limit);
}

export const jobLink = (tenant: Scope, id: number, name?: string | null, limit?: number): Html =>
  linkTo({ kind: 'job', tenant, id: String(id), name }, limit);

/** An event's id is any text, and a filter takes none that looks like a credential. */
export function eventLink(tenant: Scope, id: string): Html {
  return id.trim() !== id || id === '' || looksLikeCredential(id)
    ? code(id)
    : link(eventPath(tenant, id), code(id));
}

/** For a thing that may never have existed, or be gone. It is then named, and is no link. */
export async function mention(visit: Visit, thing: Thing, limit?: number): Promise<Content> {
  if (thing.kind === 'channel' && thing.id === '') return channelLink(thing.tenant, null);
  return (await visit.lookups.exists(thing))
    ? linkTo(await withName(visit, thing), limit)
    : labelOf(thing, limit);
}

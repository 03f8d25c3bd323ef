/** A tenant's id, or undefined for what has no tenant. */
export type Scope = string | undefined;

/** How Redis knows a tenant's channel, cron job or event. No id or tenant holds a tab, so no two share a name. */
export function nameIn(tenant: Scope, id: string | number): string {
  return tenant === undefined ? String(id) : `${tenant}\t${id}`;
}

/** A name as it reads in a sentence. */
export function describeName(name: string): string {
  return name.split('\t').reverse().join(' of tenant ');
}

/** The field that results carry when they have a tenant. */
export function tenantField(tenant: Scope): { tenant?: string } {
  return tenant === undefined ? {} : { tenant };
}

import { nameIn, type Scope } from '../../base/names.js';
import { ownedKinds, type OwnedKind, type Thing } from '../../operations/find.js';
import type { Channel } from '../../store/channels/reads.js';
import type { Job } from '../../store/jobs/jobs.js';
import { credentialRefusal } from './input.js';
import { statusOf } from './parts/jobs.js';
import { storedChannel, unlessMissing, within, type Visit } from './visit.js';

const MOST_BY_NAME = 20;

/** A thing with what its owner calls it, and how it is. */
export interface Match extends Thing {
  name?: string | null | undefined;
  status?: string | undefined;
}

export interface Matches {
  /** Those with that id come first. */
  matches: Match[];
  /** The kinds of which more have such a name. */
  more: ('job' | 'channel')[];
  /** Set when more tenants remain to be looked through for the id. */
  cursor: string | undefined;
}

function asMatch(found: Job | Channel): Match {
  const { id, tenant, name } = found;
  const [kind, status] =
    'last_run' in found ? (['job', statusOf(found)] as const) : (['channel', found.status] as const);
  return { kind, id: String(id), tenant, name, status };
}

export async function withName(visit: Visit, thing: Thing): Promise<Match> {
  const { kind, tenant, id } = thing;
  const found =
    kind === 'job'
      ? await unlessMissing(within(visit.notifier, tenant).jobs.get(id))
      : await storedChannel(visit, tenant, kind === 'channel' ? id : null);
  return found ? asMatch(found) : thing;
}

/** What has this text as its id, or in its name. */
export async function findMatches(
  visit: Visit,
  given: string,
  {
    kinds = ownedKinds,
    tenant,
    cursor,
  }: { kinds?: readonly OwnedKind[]; tenant?: Scope; cursor?: string | undefined } = {},
): Promise<Matches> {
  // In Redis, a tab parts a tenant from its id.
  const [name, { jobs, channels }] = [given.replaceAll('\t', ' '), within(visit.notifier, tenant)];
  const byId = visit.lookups.find({ id: name, kinds, tenant, cursor });
  // Names take longer, and an event's id that was found is not meant as one.
  const isEvent = name.startsWith('evt_') && (await byId).matches.length > 0;
  const namedKinds = cursor === undefined && !isEvent ? kinds.filter((kind) => kind !== 'event') : [];
  const [{ matches, reached }, ...pages] = await Promise.all([
    byId,
    ...namedKinds.map(async (kind) => ({
      kind,
      ...(await (kind === 'job' ? jobs : channels).list({ name, limit: MOST_BY_NAME })),
    })),
  ]);
  const byName = pages.flatMap(({ items }) => items.map(asMatch));
  const all = [...(await Promise.all(matches.map((match) => withName(visit, match)))), ...byName];
  return {
    matches: [
      ...new Map(all.map((match) => [`${match.kind} ${nameIn(match.tenant, match.id)}`, match])).values(),
    ],
    more: pages.filter(({ next_cursor }) => next_cursor !== null).map(({ kind }) => kind),
    cursor: reached,
  };
}

/** An id or a name may begin as a signing secret does, so such a text is refused only if nothing has it. */
export async function refuseSigningSecrets(visit: Visit): Promise<void> {
  const { query, lookups } = visit;
  for (const given of Object.entries(query).flat()) {
    if (!given?.includes('whsec_') || (await lookups.exists({ kind: 'tenant', id: given }))) continue;
    const tenant = query.tenant === given ? undefined : query.tenant;
    if ((await findMatches(visit, given, { tenant })).matches.length === 0) throw credentialRefusal();
  }
}

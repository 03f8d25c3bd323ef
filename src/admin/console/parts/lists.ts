import { NotifyError } from '../../../base/errors.js';
import { integer } from '../../../contract/fields.js';
import { ownedKinds, type OwnedKind } from '../../../operations/find.js';
import { parseTenant } from '../../../operations/tenants.js';
import { html, text, type Content } from '../html.js';
import { refuseOthers } from '../input.js';
import { findMatches, type Match } from '../matches.js';
import { pathTo } from '../paths.js';
import type { Answer, Page, Visit } from '../visit.js';
import { card, note } from './blocks.js';
import { KINDS, matchTable } from './matches.js';

const withMistake = (page: Page, status: number, mistake: Content): Page => ({
  ...page,
  status,
  body: [page.body, note('bad', html`<p role="alert">${mistake}</p>`)],
});

/** For a filter that is no id here. It may be a part of a name, or an id in some tenant. */
async function choose(
  visit: Visit,
  path: string,
  page: Page,
  kind: OwnedKind,
  given: string,
): Promise<Answer> {
  const { query } = visit;
  const { matches, more, cursor } = await findMatches(visit, given, { kinds: [kind], tenant: query.tenant });
  const pathOf = ({ tenant, id }: Match): string =>
    pathTo(path, { tenant, ...query, [kind]: id, cursor: undefined });
  const [[first, second], isPartial] = [matches, more.length > 0 || cursor !== undefined];
  if (first && !second && !isPartial) return pathOf(first);
  if (!first) {
    const where = query.tenant === undefined ? isPartial && ' of the newest tenants' : ' of this tenant';
    const what = kind === 'event' ? 'the id' : 'the id or name';
    return withMistake(page, 404, html`No ${KINDS[kind]}${where} has ${what} “${text(given)}”.`);
  }
  const advice = isPartial && ' There may be more, so name the tenant or type more of the name.';
  const question = note('neutral', html`<p>Which ${KINDS[kind]} do you mean?${advice}</p>`);
  return { ...page, body: [page.body, question, card(matchTable(matches, pathOf, ''))] };
}

/** An empty list would read as an all-clear, so a filter that names nothing gives no list. */
async function unlessKnown(visit: Visit, path: string, page: Page): Promise<Answer | undefined> {
  const { query, lookups } = visit;
  const { tenant } = query;
  if (tenant !== undefined && !(await lookups.exists({ kind: 'tenant', id: parseTenant(tenant) })))
    return withMistake(page, 404, html`There is no tenant “${text(tenant)}”. Its id must match whole.`);
  for (const kind of ownedKinds) {
    const given = query[kind];
    if (given === undefined) continue;
    const id = kind === 'job' ? integer().safeParse(given).data?.toString() : given;
    if (id === undefined || !(await lookups.exists({ kind, tenant, id })))
      return choose(visit, path, page, kind, given);
  }
  return undefined;
}

/** Adds the results below a page's filters. A mistake in a filter is said there, so that it can be mended in place. */
export async function withResults(
  visit: Visit,
  { path, known, ...page }: Page & { path: string; known: readonly string[] },
  results: () => Promise<Content>,
): Promise<Answer> {
  try {
    refuseOthers(visit.query, known);
    return (await unlessKnown(visit, path, page)) ?? { ...page, body: [page.body, await results()] };
  } catch (error) {
    if (!(error instanceof NotifyError) || error.code !== 'invalid_request') throw error;
    return withMistake(page, 400, error.message);
  }
}

import { DELIVERY_ID } from '../../../store/deliveries/job.js';
import { NotifyError } from '../../../base/errors.js';
import { html, text } from '../html.js';
import { findMatches, type Matches } from '../matches.js';
import { card, heading, note } from '../parts/blocks.js';
import { link, pathOf } from '../parts/links.js';
import { KINDS, matchTable } from '../parts/matches.js';
import { pathTo } from '../paths.js';
import type { Answer, Page, Visit } from '../visit.js';

const LONGEST_ID = 1000;

type Found = Matches & { id: string };

/** Without what comes along when an id is copied from a log, a chat or a page. */
function unwrap(pasted: string): string {
  return pasted
    .replace(/\p{Cf}/gu, '')
    .replace(/^[\s"'`“‘(<[]+|[\s"'`”’)>\],;.]+$/g, '')
    .replace(
      /^(?:cronengine\.|cron )?(?:job|channel|tenant|event|delivery)(?:[_ ]id)?(?:"? *[:=] *| +)"?/i,
      '',
    )
    .replace(/^#/, '');
}

async function find(visit: Visit, id: string): Promise<Found> {
  const [{ lookups, query }, delivery] = [visit, { kind: 'delivery', id: id.toLowerCase() } as const];
  if (DELIVERY_ID.test(delivery.id) && (await lookups.exists(delivery)))
    return { id, matches: [delivery], more: [], cursor: undefined };

  const tenant = { kind: 'tenant', id, tenant: id } as const;
  const [isTenant, found] = await Promise.all([
    query.cursor === undefined && lookups.exists(tenant),
    findMatches(visit, id, { cursor: query.cursor }),
  ]);
  return { ...found, id, matches: isTenant ? [tenant, ...found.matches] : found.matches };
}

function resultsPage({ id, matches, more, cursor }: Found): Page {
  const whenEmpty =
    cursor === undefined
      ? 'Nothing has this as its whole id, and no cron job or channel has it in its name. A job is known by name only if a run of it was reported in the last 35 days. One that was never reported but sent as events is found by its id.'
      : 'Nothing so far.';
  const onward = [
    ...more.map(
      (kind) =>
        html`<p>
          ${link(pathTo(`/${kind}s`, { name: id }), `More ${KINDS[kind]}s have this in their name.`)}
        </p>`,
    ),
    cursor !== undefined &&
      html`<p>
        Older tenants have not been looked through for this id yet.
        ${link(pathTo('/search', { id, cursor }), 'Search on')}.
      </p>`,
  ];
  return {
    title: 'Search',
    body: [
      heading({ kind: 'Search', title: text(id) }),
      card(matchTable(matches, pathOf, whenEmpty)),
      onward.some(Boolean) && note('neutral', onward),
    ],
  };
}

/** What was posted reaches a URL only once it is known to be an id, or a part of a name. */
export async function search(visit: Visit, wasPosted = false): Promise<Answer> {
  const given = visit.query.id ?? '';
  if (given === '' || given.length > LONGEST_ID)
    throw new NotifyError(
      'invalid_request',
      "Search for a part of a cron job's or a channel's name, or for the id of a tenant, cron job, channel, event or delivery.",
    );

  const [exact, bare] = [await find(visit, given), unwrap(given)];
  const found = exact.matches.length > 0 || bare === given || bare === '' ? exact : await find(visit, bare);
  const [first, second] = found.matches;
  if (first === undefined) return resultsPage(found);
  if (second === undefined && found.cursor === undefined) return pathOf(first);
  return wasPosted ? pathTo('/search', { id: found.id }) : resultsPage(found);
}

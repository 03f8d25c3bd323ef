import { tenantIdSchema } from '../../../contract/ids.js';
import { DELIVERY_ID } from '../../../store/deliveries/job.js';
import { NotifyError } from '../../../base/errors.js';
import type { Scope } from '../../../base/names.js';
import { html, text } from '../html.js';
import { card, heading, note } from '../parts/blocks.js';
import { link } from '../parts/links.js';
import { tenantColumn } from '../parts/lists.js';
import { table } from '../parts/table.js';
import { channelPath, deliveryPath, eventPath, jobPath, pathTo, tenantPath } from '../paths.js';
import { unlessMissing, type Page, type Visit } from '../visit.js';

const LONGEST_ID = 1000;
const KINDS = {
  job: { name: 'Cron job', pathOf: jobPath },
  channel: { name: 'Channel', pathOf: channelPath },
  event: { name: 'Event', pathOf: eventPath },
};

interface Match {
  name: string;
  path: string;
  tenant?: Scope;
}

interface Found {
  id: string;
  matches: Match[];
  /** Set when more tenants remain to be looked through. */
  cursor?: string | undefined;
}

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

async function find({ notifier, lookups, query: { cursor } }: Visit, id: string): Promise<Found> {
  const [deliveryId, isFirstPage] = [id.toLowerCase(), cursor === undefined];
  const delivery =
    isFirstPage && DELIVERY_ID.test(deliveryId) && (await unlessMissing(notifier.deliveries.get(deliveryId)));
  if (delivery) return { id, matches: [{ name: 'Delivery', path: deliveryPath(delivery.id) }] };

  const [tenant, { matches, reached }] = await Promise.all([
    isFirstPage && tenantIdSchema.safeParse(id).success && unlessMissing(notifier.tenants.get(id)),
    lookups.find(id, cursor),
  ]);
  const owned = matches.map(({ kind, tenant }) => ({
    name: KINDS[kind].name,
    path: KINDS[kind].pathOf(tenant, id),
    tenant,
  }));
  const itself = tenant ? [{ name: 'Tenant', path: tenantPath(tenant.id), tenant: tenant.id }] : [];
  return { id, matches: [...itself, ...owned], cursor: reached };
}

function resultsPage({ id, matches, cursor }: Found): Page {
  const rows = table<Match>(
    matches,
    [
      { title: 'Match', cell: ({ name, path }) => link(path, html`${name} ${text(id)}`) },
      tenantColumn(matches),
    ],
    cursor === undefined
      ? 'No tenant, cron job, channel, event or delivery has this id. It must match whole, and old history is not kept. Names are not searched.'
      : 'Nothing so far.',
    'narrow',
  );
  const onward = link(pathTo('/search', { id, cursor }), 'Search on');
  return {
    title: 'Search',
    body: [
      heading({ kind: 'Search', title: text(id) }),
      card(rows),
      cursor !== undefined &&
        note(
          'neutral',
          html`<p>
            Older tenants have not been looked through yet. ${onward}, or give the tenant and the id as
            filters of ${link(pathTo('/deliveries'), 'the deliveries')}.
          </p>`,
        ),
    ],
  };
}

/** Gives a path to go to, or a page. What was posted reaches a URL only once it is known to be an id. */
export async function search(visit: Visit, wasPosted: boolean): Promise<string | Page> {
  // In Redis, a tab parts a tenant from its id.
  const given = (visit.query.id ?? '').replaceAll('\t', ' ');
  if (given === '' || given.length > LONGEST_ID)
    throw new NotifyError(
      'invalid_request',
      'Search for the id of a tenant, cron job, channel, event or delivery.',
    );

  const [exact, bare] = [await find(visit, given), unwrap(given)];
  const found = exact.matches.length > 0 || bare === given || bare === '' ? exact : await find(visit, bare);
  const [first, second] = found.matches;
  if (first === undefined) return resultsPage(found);
  if (second === undefined && found.cursor === undefined) return first.path;
  return wasPosted ? pathTo('/search', { id: found.id }) : resultsPage(found);
}

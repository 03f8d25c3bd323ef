import type { ReplayFilter } from '../../../operations/requests.js';
import { reasonSchema } from '../../../base/errors.js';
import { toSeconds } from '../../../base/text.js';
import { deliveriesCounted, number } from '../format.js';
import { html } from '../html.js';
import { readChoice, readPeriod, refuseOthers } from '../input.js';
import { card, heading, note } from '../parts/blocks.js';
import { channelWarning } from '../parts/channels.js';
import { doButton, FIELDS, filters, type Field } from '../parts/controls.js';
import { withResults } from '../parts/lists.js';
import type { Query } from '../paths.js';
import { within, type Page, type Visit } from '../visit.js';

const REASONS = reasonSchema.shape.code.options;
const REPLAY_FIELDS: Field[] = [
  FIELDS.tenant,
  FIELDS.channel,
  FIELDS.job,
  { name: 'reason', label: 'Reason', choices: REASONS },
  FIELDS.since,
  FIELDS.until,
];

export function readReplayFilter(query: Query): ReplayFilter {
  refuseOthers(
    query,
    REPLAY_FIELDS.map(({ name }) => name),
  );
  return {
    channel: query.channel,
    job: query.job,
    reason: readChoice(query, 'reason', REASONS),
    ...readPeriod(query),
  };
}

export function replayPage(visit: Visit): Promise<Page> {
  const { notifier, query } = visit;
  const title = 'Replay failed deliveries';
  const body = [
    heading({ title, lead: 'They are counted first. Nothing is sent until you confirm.' }),
    filters('/replay', query, REPLAY_FIELDS, undefined, 'Count'),
  ];
  return withResults({ title, section: 'Deliveries', body }, async () => {
    // Fixed times, so that the button means the same period however long the page stays open.
    const { since, until = toSeconds(Date.now()) } = readPeriod(query);
    const fixed = { ...query, since, until };
    const { deliveries } = within(notifier, query.tenant);
    const { replayed, superseded } = await deliveries.replayMany({
      ...readReplayFilter(fixed),
      dry_run: true,
    });
    const count = html`<div class="padded question">
      <h2>
        ${replayed === 0 ? 'Nothing would be replayed' : `${deliveriesCounted(replayed)} would be replayed`}
      </h2>
      <p>
        Failed deliveries that match go out again, oldest first and with fresh attempts. That includes
        cancelled ones, and leaves out test sends.
      </p>
      ${superseded > 0 && note('warning', html`<p>${number(superseded)} would be skipped, as a newer failure or recovery of the same job has gone out.</p>`)}
      ${replayed > 0 && query.channel !== undefined && (await channelWarning(visit, query.tenant, query.channel))}
      ${replayed > 0 && doButton('replay-many', fixed, `Replay ${deliveriesCounted(replayed)}`, 'primary')}
    </div>`;
    return card(count);
  });
}

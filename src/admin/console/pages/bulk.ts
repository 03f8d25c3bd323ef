import { reasonSchema } from '../../../base/errors.js';
import type { DeliveryOperations } from '../../../operations/deliveries.js';
import type { ReplayFilter } from '../../../operations/requests.js';
import { deliveriesCounted, number } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { readChoice, readPeriod, refuseOthers } from '../input.js';
import { card, heading, note } from '../parts/blocks.js';
import { channelWarning } from '../parts/channels.js';
import { doButton, FIELDS, filters, type Field } from '../parts/controls.js';
import { mention, ofTenant } from '../parts/links.js';
import { withResults } from '../parts/lists.js';
import type { Query } from '../paths.js';
import { storedChannel, within, type Answer, type Visit } from '../visit.js';

const REASONS = reasonSchema.shape.code.options;
const BULK_FIELDS: Field[] = [
  FIELDS.tenant,
  FIELDS.channel,
  FIELDS.job,
  { name: 'reason', label: 'Reason', choices: REASONS },
  FIELDS.since,
  FIELDS.until,
];
const known = BULK_FIELDS.map(({ name }) => name);

export function readBulkFilter(query: Query): ReplayFilter {
  refuseOthers(query, known);
  return {
    channel: query.channel,
    job: query.job,
    reason: readChoice(query, 'reason', REASONS),
    ...readPeriod(query),
  };
}

async function reachOf(visit: Visit): Promise<Html> {
  const { tenant, channel, job } = visit.query;
  const to =
    channel !== undefined &&
    html` to ${await mention(visit, { kind: 'channel', tenant, id: channel }, Infinity)}`;
  const about =
    job !== undefined && html` about ${await mention(visit, { kind: 'job', tenant, id: job }, Infinity)}`;
  const everyone = (channel ?? job) === undefined ? ' of every tenant' : ', with no tenant';
  return html`<p>
    This covers deliveries${about}${to}${tenant === undefined ? everyone : ofTenant(tenant)}.
  </p>`;
}

interface Bulk {
  action: 'replay' | 'cancel';
  title: string;
  verbs: [button: string, done: string];
  count: (deliveries: DeliveryOperations, filter: ReplayFilter) => Promise<[count: number, effects: Content]>;
}

function bulkPage(visit: Visit, { action, title, verbs: [verb, done], count }: Bulk): Promise<Answer> {
  const [{ notifier, query }, path] = [visit, `/${action}`];
  const body = [
    heading({ title, lead: 'They are counted first. Nothing changes until you confirm.' }),
    filters(path, query, BULK_FIELDS, undefined, 'Count'),
  ];
  return withResults(visit, { path, known, title, section: 'Deliveries', body }, async () => {
    // Fixed times, so that the button means the same period however long the page stays open.
    const fixed = { ...query, ...readPeriod(query) };
    const [total, effects] = await count(within(notifier, query.tenant).deliveries, {
      ...readBulkFilter(fixed),
      dry_run: true,
    });
    const button = doButton(
      `${action}-many`,
      fixed,
      `${verb} ${deliveriesCounted(total)}`,
      action === 'cancel' ? 'danger' : 'primary',
    );
    return card(
      html`<div class="padded question">
        <h2>${total === 0 ? 'Nothing' : deliveriesCounted(total)} would be ${done}</h2>
        ${await reachOf(visit)} ${effects}
        <div class="actions">${total > 0 && button}</div>
      </div>`,
    );
  });
}

export const replayPage = (visit: Visit): Promise<Answer> =>
  bulkPage(visit, {
    action: 'replay',
    title: 'Replay failed deliveries',
    verbs: ['Replay', 'replayed'],
    async count(deliveries, filter) {
      const [{ replayed, superseded }, { tenant, channel }] = [
        await deliveries.replayMany(filter),
        visit.query,
      ];
      const effects = [
        html`<p>
          Those that failed go out again, oldest first and with fresh attempts. That includes cancelled ones,
          and leaves out test sends.
        </p>`,
        superseded > 0 &&
          note(
            'warning',
            html`<p>
              ${number(superseded)} would be skipped, so as not to mislead a reader or repeat a newer
              delivery.
            </p>`,
          ),
        replayed > 0 && channel !== undefined && channelWarning(await storedChannel(visit, tenant, channel)),
      ];
      return [replayed, effects];
    },
  });

export const cancelPage = (visit: Visit): Promise<Answer> =>
  bulkPage(visit, {
    action: 'cancel',
    title: 'Cancel pending deliveries',
    verbs: ['Cancel', 'cancelled'],
    count: async (deliveries, filter) => [
      (await deliveries.cancelMany(filter)).cancelled,
      html`<p>
        Those that are pending fail as cancelled, and can be replayed. While its job is down, a cancelled
        alert is sent again at the next failed run or reminder.
      </p>`,
    ],
  });

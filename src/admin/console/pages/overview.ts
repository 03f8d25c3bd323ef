import type { Overview } from '../../../operations/overview.js';
import type { Queue } from '../../../operations/queues.js';
import { duration, number, secondsSince } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { inspect } from '../inspect.js';
import { badge, panel, tiles } from '../parts/blocks.js';
import { channelTable, heldChannelsOf } from '../parts/channels.js';
import { chart } from '../parts/chart.js';
import { askButton, doButton } from '../parts/controls.js';
import { deliveryTable } from '../parts/deliveries.js';
import { link } from '../parts/links.js';
import { table } from '../parts/table.js';
import { waitTable } from '../parts/waits.js';
import { boardPath, deliveryPath, pathTo } from '../paths.js';
import type { Page, Visit } from '../visit.js';
import { verdictOn } from './verdict.js';

const SHOWN = 5;
const MOST_SAMPLED = 50;
const PENDING_PATH = pathTo('/deliveries', { state: 'pending' });

function figuresOf(overview: Overview): Html {
  const { pending, in_flight, oldest_pending: oldest, open_incidents, untold_incidents, workers } = overview;
  return tiles({
    Pending: [link(PENDING_PATH, number(pending)), `${number(in_flight)} being sent`],
    'Oldest wait': [
      oldest ? link(deliveryPath(oldest.id), duration(secondsSince(oldest.since))) : 'none',
      'since it was accepted',
    ],
    'Open incidents': [
      link(pathTo('/incidents'), number(open_incidents)),
      untold_incidents > 0
        ? `${number(untold_incidents)} untold for over 10 min`
        : 'cron jobs down or recovering',
    ],
    Workers: [number(workers), 'running now'],
  });
}

function lastReportOf({ last_report_at: time }: Overview): Html {
  const text =
    time === null
      ? 'No run has been reported yet.'
      : `The latest run report came ${duration(secondsSince(time))} ago.`;
  return html`<p class="remark">${text}</p>`;
}

function backlogOf({ waiting, estimated }: Overview): Content {
  const rows = waitTable((reason) => waiting[reason]);
  return [rows, estimated && html`<p class="remark">Estimated from a sample, as so many wait.</p>`];
}

function queueTable(queues: Queue[]): Html {
  const switchOf = ({ name: id, paused }: Queue): Html =>
    paused ? doButton('resume', { id }, `Resume ${id}`) : askButton('pause', { id }, `Pause ${id}`);
  return table<Queue>(
    queues,
    [
      { title: 'Queue', cell: ({ name }) => link(boardPath(name), name) },
      { title: 'Status', cell: ({ paused }) => badge(paused ? 'paused' : 'active') },
      { title: 'Ready', kind: 'number', cell: ({ backlog }) => number(backlog) },
      {
        title: 'Failed',
        kind: 'number',
        cell: ({ name, failed }) => link(boardPath(`${name}?status=failed`), number(failed)),
      },
      { title: 'Action', kind: 'number', cell: switchOf },
    ],
    'There are no queues.',
  );
}

export async function overviewPage(visit: Visit): Promise<Page> {
  const { notifier, lookups } = visit;
  const [overview, failing, gone, failed, notices, hindrances, customers, oldest] = await Promise.all([
    notifier.overview(),
    notifier.channels.list({ status: 'failing', limit: SHOWN }),
    notifier.channels.list({ status: 'gone', limit: SHOWN }),
    notifier.deliveries.list({ state: 'failed', limit: SHOWN }),
    lookups.latestNotices(undefined),
    lookups.hindrances(),
    lookups.customers(),
    lookups.longestPending({ tenant: undefined }, MOST_SAMPLED),
  ]);
  const unwell = [...failing.items, ...gone.items, ...(await heldChannelsOf(visit, oldest)).slice(0, SHOWN)];
  const statusLinks = (['failing', 'gone'] as const).map(
    (status) =>
      overview.channels[status] > 0 &&
      link(pathTo('/channels', { status }), `${number(overview.channels[status])} ${status}`),
  );
  return {
    title: 'Overview',
    section: 'Overview',
    body: [
      verdictOn({ overview, notices: notices.items, hindrances, customers }),
      figuresOf(overview),
      lastReportOf(overview),
      html`<div class="pair">
        ${panel('Waiting', backlogOf(overview), link(PENDING_PATH, 'All pending'))}
        ${panel('The last hour', chart(overview.recent))}
      </div>`,
      unwell.length > 0 && panel('Channels in trouble', await channelTable(visit, unwell, ''), statusLinks),
      failed.items.length > 0 &&
        panel('Latest failures', deliveryTable(await inspect(visit, failed.items), ''), [
          link(pathTo('/deliveries', { state: 'failed' }), 'All failed'),
          link(pathTo('/replay'), 'Replay…'),
        ]),
      panel('Queues', queueTable(overview.queues)),
    ],
  };
}

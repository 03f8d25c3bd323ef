import type { Notice } from '../../../store/notices/notices.js';
import type { Overview } from '../../../operations/overview.js';
import { counted, deliveriesCounted, duration, secondsSince } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { totalOf } from '../parts/chart.js';
import { doButton } from '../parts/controls.js';
import { link } from '../parts/links.js';
import { deliveryPath, pathTo } from '../paths.js';

const RECENT_MINUTES = 15;
const LONG_FOR_A_WORKER_SECONDS = 60;
const LONG_WAIT_SECONDS = 15 * 60;

/** What is the service's own to mend. */
function faultsIn({ workers, queues, last_report_at }: Overview): Content[] {
  const silence = last_report_at === null ? 0 : secondsSince(last_report_at);
  const ofQueues = queues.map(({ name, paused, oldest_waiting_seconds: waited }) => {
    const effect = name === 'inbox' ? 'its messages and the stream are not read' : 'nothing goes out';
    if (paused)
      return html`<span>The ${name} queue is paused, so ${effect}.</span>
        ${doButton('resume', { id: name }, `Resume ${name}`, 'primary')}`;
    const isBehind = workers > 0 && waited >= LONG_FOR_A_WORKER_SECONDS;
    return (
      isBehind &&
      html`<span>Workers are behind: the first in the ${name} queue has waited ${duration(waited)}.</span>`
    );
  });
  return [
    workers === 0 && html`<span>No worker is running, so nothing goes out.</span>`,
    ...ofQueues,
    silence >= LONG_WAIT_SECONDS &&
      html`<span
        >No run has been reported for ${duration(silence)}, so the scheduler may have stopped.</span
      >`,
  ].filter(Boolean);
}

/** What is usually a receiver's to mend. */
function troublesIn({
  channels,
  recent,
  oldest_pending: oldest,
  untold_incidents: untold,
}: Overview): Content[] {
  const failed = totalOf(recent.slice(-RECENT_MINUTES), 'failed');
  const waited = oldest ? secondsSince(oldest.since) : 0;
  const ofStatus = (status: 'failing' | 'gone'): Content =>
    channels[status] > 0 &&
    html`<span
      >${link(pathTo('/channels', { status }), counted(channels[status], 'channel'))}
      ${channels[status] === 1 ? 'is' : 'are'} ${status}.</span
    >`;
  return [
    failed > 0 &&
      html`<span
        >${link(pathTo('/deliveries', { state: 'failed' }), deliveriesCounted(failed))} failed in the last
        ${RECENT_MINUTES} minutes.</span
      >`,
    untold > 0 &&
      html`<span
        >Nobody has been told that ${link(pathTo('/incidents'), counted(untold, 'job'))}
        ${untold === 1 ? 'is' : 'are'} down.</span
      >`,
    ofStatus('failing'),
    ofStatus('gone'),
    oldest !== null &&
      waited >= LONG_WAIT_SECONDS &&
      html`<span
        >${link(deliveryPath(oldest.id), 'The oldest pending delivery')} has waited ${duration(waited)}.</span
      >`,
  ].filter(Boolean);
}

/** A refused message makes no delivery, so nothing else here would show it. */
function refusalsIn(notices: Notice[]): Content[] {
  const isAny = notices.some(
    ({ type, at }) => type === 'message.rejected' && secondsSince(at) < RECENT_MINUTES * 60,
  );
  if (!isAny) return [];
  return [
    html`<span
      >${link(pathTo('/notices'), 'A message was refused')} in the last ${RECENT_MINUTES} minutes.</span
    >`,
  ];
}

/** The answer to "is anything wrong now?". */
export function verdictOn(overview: Overview, latestNotices: Notice[], hindrances: string[]): Html {
  const faults = [...faultsIn(overview), ...hindrances.map((each) => html`<span>${each}</span>`)];
  const findings = [...faults, ...troublesIn(overview), ...refusalsIn(latestNotices)];
  if (findings.length === 0) {
    return html`<div class="verdict good">
      <h1>Nothing is wrong</h1>
      <p>
        Workers are keeping up, no channel is failing, and no delivery has failed in the last
        ${RECENT_MINUTES} minutes.
      </p>
    </div>`;
  }
  const isOurs = faults.length > 0;
  return html`<div class="verdict ${isOurs ? 'bad' : 'warning'}">
    <h1>${isOurs ? 'The service needs you' : 'Running, but not everything is arriving'}</h1>
    <ul>
      ${findings.map((finding) => html`<li>${finding}</li>`)}
    </ul>
  </div>`;
}

import type { Notice } from '../../../store/notices/notices.js';
import type { Hindrance } from '../../../operations/hindrances.js';
import type { Overview } from '../../../operations/overview.js';
import { counted, deliveriesCounted, duration, number, secondsSince } from '../format.js';
import { html, type Content, type Html } from '../html.js';
import { totalOf } from '../parts/chart.js';
import { doButton } from '../parts/controls.js';
import { link } from '../parts/links.js';
import { pathTo } from '../paths.js';

const RECENT_MINUTES = 15;
const LONG_FOR_A_WORKER_SECONDS = 60;
const LONG_WAIT_SECONDS = 15 * 60;
// A tenth, as in the alert rules. The trouble of a few customers is theirs, even if they are all there are.
const WIDESPREAD = { least: 5, share: 0.1 };

interface Evidence {
  overview: Overview;
  notices: Notice[];
  hindrances: Hindrance[];
  customers: { all: number; troubled: number };
}

const sentence = (words: Content): Html => html`<span>${words}</span>`;
const pendingLink = (count: number): Html =>
  link(pathTo('/deliveries', { state: 'pending' }), deliveriesCounted(count));

const lately = (notices: Notice[], isMeant: (notice: Notice) => boolean, words: string): Content =>
  notices.some((notice) => isMeant(notice) && secondsSince(notice.at) < RECENT_MINUTES * 60) &&
  sentence(html`${link(pathTo('/notices'), words)} in the last ${RECENT_MINUTES} minutes.`);

function faultOfQueue(
  { name, paused, oldest_waiting_seconds: waited }: Overview['queues'][number],
  workers: number,
): Content {
  const effect = name === 'inbox' ? 'its messages and the stream are not read' : 'nothing goes out';
  if (paused)
    return [
      sentence(`The ${name} queue is paused, so ${effect}.`),
      doButton('resume', { id: name }, `Resume ${name}`, 'primary'),
    ];
  const isBehind = workers > 0 && waited >= LONG_FOR_A_WORKER_SECONDS;
  return isBehind && `Workers are behind: the first in the ${name} queue has waited ${duration(waited)}.`;
}

/** What is the service's own to mend, or its scheduler's. */
function faultsIn({ overview, notices, hindrances, customers: { all, troubled } }: Evidence): Content[] {
  const { workers, queues, last_report_at } = overview;
  const silence = last_report_at === null ? 0 : secondsSince(last_report_at);
  const ofNotices = (type: string, code: string, words: string): Content =>
    lately(notices, (notice) => notice.type === type && notice.reason?.code === code, words);
  return [
    workers === 0 && 'No worker is running, so nothing goes out.',
    ...queues.map((queue) => faultOfQueue(queue, workers)),
    ...hindrances.map(({ words, isOurs }) => isOurs && words),
    silence >= LONG_WAIT_SECONDS &&
      `No run has been reported for ${duration(silence)}, so the scheduler may have stopped.`,
    troubled >= Math.max(WIDESPREAD.least, WIDESPREAD.share * all) &&
      `${number(troubled)} of ${number(all)} customers are in trouble at once, so the cause may be ours or a provider's.`,
    // A refused message makes no delivery, so nothing else here would show it.
    ofNotices('message.rejected', 'invalid_message', 'A message was refused'),
    ofNotices('delivery.failed', 'internal_error', 'A delivery met a fault of ours'),
  ].filter(Boolean);
}

/** What is a customer's or a receiver's to mend. Among thousands of customers there is always some. */
function troublesIn({
  overview: { channels, recent, waiting, untold_incidents: untold },
  notices,
  hindrances,
}: Evidence): Content[] {
  const failed = totalOf(recent.slice(-RECENT_MINUTES), 'failed');
  const { retry_after: held, backoff } = waiting;
  const ofStatus = (status: 'failing' | 'gone'): Content =>
    channels[status] > 0 &&
    html`${link(pathTo('/channels', { status }), counted(channels[status], 'channel'))}
    ${channels[status] === 1 ? 'is' : 'are'} ${status}.`;
  const limited = [waiting.pace, waiting.busy].find(
    ({ longest_seconds }) => longest_seconds >= LONG_WAIT_SECONDS,
  );
  return [
    untold > 0 &&
      html`For over 10 minutes, nobody has been told that
      ${link(pathTo('/incidents', { untold: 'true' }), counted(untold, 'job'))} ${untold === 1 ? 'is' : 'are'}
      down.`,
    held.count > 0 &&
      html`${pendingLink(held.count)} must wait, as a receiver asked for a pause. The oldest has waited
      ${duration(held.longest_seconds)}.`,
    limited &&
      html`A rate limit or a slow receiver has held ${pendingLink(limited.count)} for up to
      ${duration(limited.longest_seconds)}.`,
    ...hindrances.map(({ words, isOurs }) => !isOurs && words),
    backoff.count > 0 && html`${pendingLink(backoff.count)} will be tried again.`,
    failed > 0 &&
      html`${link(pathTo('/deliveries', { state: 'failed' }), deliveriesCounted(failed))} failed in the last
      ${RECENT_MINUTES} minutes.`,
    ofStatus('failing'),
    ofStatus('gone'),
    lately(
      notices,
      ({ type, channel_id }) => type === 'message.rejected' && channel_id !== undefined,
      "A message's channel was refused",
    ),
  ]
    .filter(Boolean)
    .map(sentence);
}

const list = (findings: Content[]): Html =>
  html`<ul>
    ${findings.map((finding) => html`<li>${finding}</li>`)}
  </ul>`;

/** The answer to "is anything wrong now?". Only what is ours sets its tone. */
export function verdictOn(evidence: Evidence): Content {
  const [faults, troubles] = [faultsIn(evidence), troublesIn(evidence)];
  const ours =
    faults.length > 0
      ? html`<div class="verdict bad">
          <h1>The service needs you</h1>
          ${list(faults)}
        </div>`
      : html`<div class="verdict good">
          <h1>${troubles.length > 0 ? 'The service is working' : 'Nothing is wrong'}</h1>
          <p>Workers are keeping up, and nothing is ours to mend.</p>
        </div>`;
  const theirs = html`<div class="verdict neutral">
    <h2>Customers' own trouble</h2>
    ${list(troubles)}
  </div>`;
  return troubles.length > 0 ? html`<div class="pair">${ours} ${theirs}</div>` : ours;
}

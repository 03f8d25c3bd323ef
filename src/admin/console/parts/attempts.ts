import type { Attempt } from '../../../store/deliveries/job.js';
import { clock, counted, number } from '../format.js';
import { html, text, type Content, type Html } from '../html.js';

const SHOWN_AT_FIRST = 3;

function attemptItem({ at, address, status, error, duration_ms, response }: Attempt): Html {
  const outcome = error
    ? text(error.message, Infinity)
    : `Accepted${status === null ? '' : ` with status ${status}`}.`;
  return html`<li class="${error ? 'bad' : 'good'}">
    ${clock(at)}
    <div>
      ${outcome}
      <span class="quiet">${number(duration_ms)}&nbsp;ms${address !== null && `, ${address}`}</span>
      ${Boolean(response?.trim()) && html`<samp>${response}</samp>`}
    </div>
  </li>`;
}

const attemptList = (attempts: Attempt[]): Html =>
  html`<ol class="attempts">
    ${attempts.map(attemptItem)}
  </ol>`;

/** Newest first, each with the receiver's answer. */
export function attemptsOf(attempts: Attempt[], shown = SHOWN_AT_FIRST): Content {
  const newestFirst = attempts.toReversed();
  const [latest, earlier] = [newestFirst.slice(0, shown), newestFirst.slice(shown)];
  return [
    latest.length > 0 && attemptList(latest),
    earlier.length > 0 &&
      html`<details>
        <summary>${counted(earlier.length, 'earlier attempt')}</summary>
        ${attemptList(earlier)}
      </details>`,
  ];
}

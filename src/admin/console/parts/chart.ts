import type { Overview } from '../../../operations/overview.js';
import { number } from '../format.js';
import { html, type Html } from '../html.js';

const [STEP, BAR, HEIGHT] = [10, 7, 100];
// One failure among thousands must still show.
const LEAST_HEIGHT = 2;

export function totalOf(minutes: Overview['recent'], kind: 'delivered' | 'failed'): number {
  return minutes.reduce((total, minute) => total + minute[kind], 0);
}

/** A bar for each minute, with the failures at its foot. */
export function chart(minutes: Overview['recent']): Html {
  const peak = Math.max(0, ...minutes.map(({ delivered, failed }) => delivered + failed));
  const heightOf = (count: number): number =>
    count && Math.max(LEAST_HEIGHT, Math.round((count / peak) * (HEIGHT - LEAST_HEIGHT)));

  const bars = minutes.map(({ from, delivered, failed }, index) => {
    const [x, low, high] = [index * STEP + 1, heightOf(failed), heightOf(delivered)];
    return html`<g>
      <title>${from.slice(11, 16)} UTC: ${number(delivered)} delivered, ${number(failed)} failed</title>
      <rect class="delivered" x="${x}" y="${HEIGHT - low - high}" width="${BAR}" height="${high}" />
      <rect class="failed" x="${x}" y="${HEIGHT - low}" width="${BAR}" height="${low}" />
    </g>`;
  });
  const latest = minutes.slice(-5);
  const summary = `Deliveries that ended in each minute. In the last five, ${totalOf(latest, 'delivered')} were delivered and ${totalOf(latest, 'failed')} failed.`;

  return html`<figure class="chart">
    <figcaption>
      <span class="key delivered">${number(totalOf(minutes, 'delivered'))} delivered</span>
      <span class="key failed">${number(totalOf(minutes, 'failed'))} failed</span>
      ${peak > 0 && html`<span class="quiet">peak ${number(peak)} a minute</span>`}
    </figcaption>
    <svg
      viewBox="0 0 ${minutes.length * STEP} ${HEIGHT}"
      preserveAspectRatio="none"
      role="img"
      aria-label="${summary}"
    >
      ${bars}
    </svg>
    <div class="axis" aria-hidden="true"><span>1 h ago</span><span>30 min ago</span><span>now</span></div>
  </figure>`;
}

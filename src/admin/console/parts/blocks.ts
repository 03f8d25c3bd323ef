import { html, type Content, type Html } from '../html.js';
import type { Tone } from '../visit.js';

const TONES: Record<string, Tone> = {
  delivered: 'good',
  active: 'good',
  told: 'good',
  up: 'good',
  held: 'warning',
  muted: 'warning',
  refused: 'bad',
  pending: 'warning',
  failing: 'warning',
  paused: 'warning',
  'not told': 'bad',
  failed: 'bad',
  gone: 'bad',
  down: 'bad',
  suspended: 'warning',
};

export const toneOf = (word: string): Tone => TONES[word] ?? 'neutral';

/** The word says it all, and the colour only repeats it. */
export function badge(word: string, tone = toneOf(word)): Html {
  return html`<span class="badge ${tone}">${word}</span>`;
}

interface Heading {
  kind?: Content;
  title: Content;
  status?: Content;
  lead?: Content;
  actions?: Content;
}

export function heading({ kind, title, status, lead, actions }: Heading): Html {
  return html`<div class="heading">
    <div>
      ${kind !== undefined && html`<p class="kind">${kind}</p>`}
      <h1>${title} ${status}</h1>
      ${lead !== undefined && html`<p class="quiet">${lead}</p>`}
    </div>
    <div class="actions">${actions}</div>
  </div>`;
}

export function panel(title: string, body: Content, aside?: Content): Html {
  return html`<section class="panel">
    <header>
      <h2>${title}</h2>
      <div class="links">${aside}</div>
    </header>
    ${body}
  </section>`;
}

export const card = (body: Content): Html => html`<div class="panel">${body}</div>`;
export const note = (tone: Tone, body: Content): Html => html`<div class="note ${tone}">${body}</div>`;
export const nothing = (body: Content): Html => html`<p class="nothing">${body}</p>`;

/** A row whose value is absent is left out. */
export function facts(rows: Record<string, Content>): Html {
  const given = Object.entries(rows).filter(([, value]) => (value ?? false) !== false);
  return html`<dl class="facts">
    ${given.map(
      ([name, value]) =>
        html`<div>
          <dt>${name}</dt>
          <dd>${value}</dd>
        </div>`,
    )}
  </dl>`;
}

/** Large figures, each with its name above and a few words below. */
export function tiles(figures: Record<string, [figure: Content, remark: string]>): Html {
  const items = Object.entries(figures).map(
    ([name, [figure, remark]]) =>
      html`<div class="panel">
        <dt>${name}</dt>
        <dd>${figure} <small>${remark}</small></dd>
      </div>`,
  );
  return html`<dl class="tiles">${items}</dl>`;
}

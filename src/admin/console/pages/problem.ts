import type { Problem } from '../../problem.js';
import { html, text, type Content } from '../html.js';
import { heading, note } from '../parts/blocks.js';
import type { Page } from '../visit.js';

function titleOf({ status }: Problem): string {
  if (status === 404) return 'Not found';
  if (status === 409) return 'That cannot be done now';
  return status < 500 ? 'That was not understood' : 'This page cannot be shown now';
}

export function problemPage(found: Problem, title = titleOf(found), actions?: Content): Page {
  const message = note(
    found.status === 404 ? 'neutral' : 'bad',
    html`<p role="alert">${text(found.detail, Infinity)}</p>`,
  );
  return {
    title,
    status: found.status,
    body: html`${heading({ title })} ${message}
      <div class="actions">${actions}</div>`,
  };
}

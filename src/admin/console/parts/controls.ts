import { exactly, html, type Content, type Html } from '../html.js';
import { actionPath, pathTo, type Query } from '../paths.js';

type Weight = 'plain' | 'primary' | 'danger';

export const linkButton = (path: string, label: Content): Html =>
  html`<a class="button" href="${path}">${label}</a>`;

/** Acts at once. It submits the layout's form, which says when the page was shown. */
export const doButton = (action: string, target: Query, label: Content, weight: Weight = 'plain'): Html =>
  html`<button class="${weight}" form="act" formaction="${actionPath(action, target)}">${label}</button>`;

/** Leads to a page that says what would happen. */
export const askButton = (action: string, target: Query, label: Content): Html =>
  linkButton(actionPath(action, target), [label, '…']);

export interface Field {
  name: string;
  label: string;
  hint?: string;
  choices?: readonly string[];
}

export const FIELDS = {
  tenant: { name: 'tenant', label: 'Tenant' },
  channel: { name: 'channel', label: 'Channel', hint: 'id or name' },
  job: { name: 'job', label: 'Cron job', hint: 'id or name' },
  event: { name: 'event', label: 'Event' },
  since: { name: 'since', label: 'Accepted since', hint: '2h, or 08:30' },
  until: { name: 'until', label: 'Accepted until', hint: 'now' },
} satisfies Record<string, Field>;

export const NAME_FIELD: Field = { name: 'name', label: 'Name', hint: 'any part' };

function field({ name, label, hint, choices }: Field, query: Query): Html {
  const option = (choice: string): Html =>
    html`<option ${choice === query[name]?.toLowerCase() && 'selected'}>${choice}</option>`;
  const control = choices
    ? html`<select id="field-${name}" name="${name}">
        <option value="">any</option>
        ${choices.map(option)}
      </select>`
    : html`<input
        id="field-${name}"
        name="${name}"
        value="${exactly(query[name])}"
        placeholder="${hint}"
        autocomplete="off"
        autocapitalize="off"
        spellcheck="false"
      />`;
  return html`<div class="field"><label for="field-${name}">${label}</label>${control}</div>`;
}

/** `kept` names the filter that tabs set, which the form must carry along. */
export function filters(page: string, query: Query, fields: Field[], kept?: string, label = 'Filter'): Html {
  const isFiltered = fields.some(({ name }) => query[name] !== undefined);
  return html`<form class="filters" action="${pathTo(page)}" aria-label="Filters">
    ${fields.map((each) => field(each, query))}
    ${kept !== undefined && html`<input type="hidden" name="${kept}" value="${exactly(query[kept])}" />`}
    <div class="actions">
      <button>${label}</button> ${isFiltered && html`<a href="${pathTo(page)}">Clear</a>`}
    </div>
  </form>`;
}

/** One filter with a few values, each a link, after one for its absence, whose key in `labels` is ''. */
export function tabs(
  page: string,
  query: Query,
  name: string,
  values: readonly string[],
  labels: Record<string, string> = {},
): Html {
  const current = values.find((value) => value === query[name]?.toLowerCase());
  const links = [undefined, ...values].map((value) => {
    const path = pathTo(page, { ...query, cursor: undefined, [name]: value });
    return html`<a href="${path}" aria-current="${String(current === value)}"
      >${labels[value ?? ''] ?? value ?? 'all'}</a
    >`;
  });
  return html`<nav class="tabs" aria-label="By ${name}">${links}</nav>`;
}

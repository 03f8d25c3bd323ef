import type { Page as Listed } from '../../../base/page.js';
import { html, type Content, type Html } from '../html.js';
import { pathTo, type Query } from '../paths.js';
import { nothing } from './blocks.js';
import { linkButton } from './controls.js';

export interface Column<Item> {
  title: string;
  cell: (item: Item) => Content;
  /** `prose` takes the room that is left, and `tight` does not wrap. */
  kind?: 'number' | 'prose' | 'tight';
}

/** On a phone each row is a card, whose cells are named by their `data-label`, unless the table is `narrow`. */
export function table<Item>(
  items: Item[],
  given: (Column<Item> | false)[],
  whenEmpty: Content,
  width: 'wide' | 'narrow' = 'wide',
): Html {
  if (items.length === 0) return nothing(whenEmpty);
  const columns = given.filter((column) => column !== false);
  const cellOf = (item: Item, { title, kind, cell }: Column<Item>): Html =>
    html`<td class="${kind}" data-label="${title}"><div>${cell(item)}</div></td>`;
  return html`<table class="${width}">
    <thead>
      <tr>
        ${columns.map(({ title, kind }) => html`<th scope="col" class="${kind}">${title}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${items.map(
        (item) =>
          html`<tr>
            ${columns.map((column) => cellOf(item, column))}
          </tr>`,
      )}
    </tbody>
  </table>`;
}

export function pager(page: string, query: Query, { next_cursor }: Listed<unknown>): Content {
  if (next_cursor === null && query.cursor === undefined) return false;
  const link = (label: string, cursor?: string): Html =>
    linkButton(pathTo(page, { ...query, cursor }), label);
  return html`<nav class="pager" aria-label="Pages">
    ${query.cursor !== undefined && link('First page')}
    ${next_cursor !== null && link('Next page', next_cursor)}
  </nav>`;
}

import { html as escaping, type SafeHtml } from '@remix-run/html-template';
import { shortenMiddle } from '../../base/text.js';

export type Html = SafeHtml;
export type Content = Html | string | number | false | null | undefined | Content[];

const LONGEST_NAME = 200;

// These would reorder or hide the text around them, so they are spelt out.
const INVISIBLE = /[^\P{Cc}\t\r\n]|\p{Bidi_Control}/gu;
const spell = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

function prepare(content: Content): Html | string | number | null {
  if (Array.isArray(content)) return escaping`${content.map(prepare)}`;
  if (typeof content === 'string') return content.replace(INVISIBLE, spell);
  return content === false ? null : (content ?? null);
}

/** Escapes every value that it did not make itself, and leaves out `false`, so that `&&` can stand for "if". */
export function html(strings: TemplateStringsArray, ...values: Content[]): Html {
  return escaping(strings, ...values.map(prepare));
}

/** A field's value, which must come back as it went. */
export const exactly = (value: string | undefined): Html => escaping`${value}`;

/** Users' text within a line, kept from turning the words beside it around. Long names often differ only at the end. */
export const text = (value: string, limit = LONGEST_NAME): Html =>
  html`<bdi>${shortenMiddle(value, limit, '…')}</bdi>`;

export const code = (value: string): Html => html`<bdi class="id">${value}</bdi>`;

import type { Mail } from '../../egress/mail/mail.js';
import { escapeEntities } from '../chat/text.js';
import { plainText, type Markup } from '../digest/markup.js';
import type { Summary } from '../summary.js';

export type Content = Pick<Mail, 'subject' | 'text' | 'html'>;

// Styles are inline, as many mail programs drop a stylesheet. Text sets no colour, so it follows a dark theme.
const COLOURS: Readonly<Record<Summary['tone'], string>> = {
  bad: '#d1242f',
  good: '#1a7f37',
  test: '#6e7781',
};
const PAGE =
  'max-width:640px;font:15px/1.5 -apple-system,Segoe UI,Helvetica,Arial,sans-serif;overflow-wrap:anywhere';
const BLOCK =
  'margin:8px 0;padding:8px 12px;background:rgba(128,128,128,.14);font:13px/1.5 Menlo,Consolas,monospace;white-space:pre-wrap';

const escape = (text: string): string => escapeEntities(text).replaceAll('"', '&quot;');

export const html: Markup = {
  bold: (text) => `<b>${text}</b>`,
  literal: escape,
  block: (text) => `<pre style="${BLOCK}">${escape(text)}</pre>`,
  link: (address, label) => `<a href="${escape(address)}">${label}</a>`,
};

export const text: Markup = {
  ...plainText,
  // Indented, so that no line of it passes for one of ours.
  block: (words) => words.replace(/^/gm, '    '),
  link: (address, label) => `${label}: ${address}`,
};

export const heading = (content: string): string =>
  `<h1 style="margin:0 0 8px;font-size:19px">${content}</h1>`;

export const smallPrint = (content: string): string => `<p style="font-size:13px;opacity:.7">${content}</p>`;

export function panel(tone: Summary['tone'], content: string): string {
  return `<div style="margin:16px 0;padding-left:14px;border-left:4px solid ${COLOURS[tone]}">${content}</div>`;
}

export function page(parts: readonly string[]): string {
  const head =
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">';
  return `<!doctype html>\n<html lang="en"><head>${head}</head><body><div style="${PAGE}">\n${parts.join('\n')}\n</div></body></html>\n`;
}

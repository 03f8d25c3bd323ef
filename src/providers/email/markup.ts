import { withAddresses, type Markup } from '../chat/markup.js';
import { escapeEntities } from '../chat/text.js';
import type { Summary } from '../summary.js';

// Styles are inline, as many mail programs drop a stylesheet. A class serves only the dark theme, in `DARK`.
export const COLOURS: Readonly<Record<Summary['tone'], string>> = {
  bad: '#cf222e',
  good: '#1a7f37',
  test: '#0969da',
};
export const MUTED = 'color:#59636e';
export const RULE = '1px solid #dfe3e8';
const BLOCK =
  'margin:12px 0;padding:12px 14px;border-radius:6px;background:#f3f4f6;font:13px/1.5 Menlo,Consolas,monospace;white-space:pre-wrap';

export const DARK = Object.entries({
  '.page,pre': 'background:#0d1117',
  '.card': 'background:#1a2029',
  '.page,td': 'color:#e6edf3',
  '.muted': 'color:#9ea7b3',
  '.card,.rule': 'border-color:#343c47',
  '.bad': 'color:#ff8580',
  '.good': 'color:#56d364',
  '.test,.link': 'color:#6cb6ff',
})
  .map(([selector, style]) => `${selector}{${style}!important}`)
  .join('');

export const escape = (text: string): string => escapeEntities(text).replaceAll('"', '&quot;');

export const html: Markup = {
  bold: (text) => `<b>${text}</b>`,
  literal: escape,
  aside: (text) => `<p class="muted" style="margin:-6px 0 8px;font-size:13px;${MUTED}">${text}</p>`,
  block: (text) => `<pre style="${BLOCK}">${escape(text)}</pre>`,
  link: (address, label) =>
    `<a href="${escape(address)}" class="link" style="color:${COLOURS.test}">${label}</a>`,
};

export const text: Markup = {
  ...withAddresses,
  // Indented, so that no line of it passes for one of ours.
  block: (words) => `\n${words.replace(/^/gm, '    ')}`,
};

/** Outlook lays out nothing but tables. */
export const table = (style: string, rows: string): string =>
  `<table role="presentation" cellpadding="0" cellspacing="0" style="${style}">${rows}</table>`;

export const heading = (content: string): string =>
  `<h1 style="margin:0 0 12px;font-size:22px;line-height:1.3">${content}</h1>`;

export const status = (tone: Summary['tone'], content: string, margin: string): string =>
  `<p class="${tone}" style="margin:${margin};font-weight:600;color:${COLOURS[tone]}">${content}</p>`;

export const smallPrint = (content: string): string =>
  `<p class="muted" style="margin:12px 0 0;font-size:13px;${MUTED}">${content.replaceAll('\n', '<br>\n')}</p>`;

import { writeDetails, writeLink, writeTitle } from '../chat/markup.js';
import type { Summary } from '../summary.js';
import { COLOURS, escape, heading, html, MUTED, RULE, smallPrint, status, table, text } from './markup.js';
import { contentOf, type Content } from './page.js';

const CALLOUT = 'padding-left:12px;border-left:3px solid #bf8700';

const paragraph = (content: string, style = ''): string => `<p style="margin:12px 0;${style}">${content}</p>`;

function factRow({ label, value }: Summary['facts'][number]): string {
  const style = `padding:8px 0;border-bottom:${RULE}`;
  return `<tr><td class="muted rule" style="${style};white-space:nowrap;${MUTED}">${label}</td> <td class="rule" style="${style};text-align:right">${value}</td></tr>`;
}

function button(address: string, label: string): string {
  const style = 'display:inline-block;padding:11px 22px;font-weight:600;color:#fff;text-decoration:none';
  const anchor = `<a href="${escape(address)}" style="${style}">${label}</a>`;
  return table(
    'margin:20px 0 16px',
    `<tr><td style="border-radius:6px;background:${COLOURS.test}">${anchor}</td></tr>`,
  );
}

export function messageContent(summary: Summary): Content {
  const { tone, icon, outcome, name, note, error, fallback, facts, link, eventId, foot } = summary;
  const parts = [
    name !== null && status(tone, `${icon} ${outcome}`, '0 0 4px'),
    heading(escape(name ?? `${icon} ${outcome}`)),
    note && paragraph(note),
    error && html.block(error),
    fallback && paragraph(escape(fallback), CALLOUT),
    facts.length > 0 && table('width:100%;font-size:14px', facts.map(factRow).join('\n')),
    link && (link.isClickable ? button(link.address, link.label) : paragraph(writeLink(link, html))),
    smallPrint(`Event ID: ${escape(eventId)}`),
  ];
  return contentOf({
    subject: writeTitle(summary),
    preview: error ?? note ?? outcome,
    text: writeDetails(summary, text),
    html: parts.filter(Boolean).join('\n'),
    foot,
  });
}

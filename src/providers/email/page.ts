import { shorten } from '../../base/text.js';
import type { Mail } from '../../egress/mail/mail.js';
import type { Markup } from '../chat/markup.js';
import type { Foot } from '../foot.js';
import { DARK, escape, html, RULE, smallPrint, table, text } from './markup.js';

export type Content = Pick<Mail, 'subject' | 'text' | 'html'>;

interface Page {
  subject: string;
  /** What a list of mails shows after the subject. */
  preview: string;
  text: string;
  html: string;
  foot: Foot;
}

const LONGEST_PREVIEW = 150;
const FONT = 'font:15px/1.5 -apple-system,Segoe UI,Helvetica,Arial,sans-serif;color:#1f2328';
const HEAD = `<meta charset="utf-8"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark"><style>@media (prefers-color-scheme:dark){${DARK}}</style>`;

function writeFoot({ brand, channelName, links }: Foot, markup: Markup, between: string): string {
  const channel = channelName === null ? '' : `, as “${markup.literal(channelName)}”`;
  const why = `You get this because your address was added to job alerts at ${markup.literal(brand)}${channel}.`;
  const how = links.map(({ address, label }) => markup.link(address, label)).join(between);
  return how === '' ? `${why} To stop these alerts, have it removed there.` : `${why}\n${how}`;
}

/** A mail's own parts, between the brand and the foot. */
export function contentOf({ subject, preview, foot, ...parts }: Page): Content {
  const { brand, brandUrl } = foot;
  const name =
    brandUrl === undefined
      ? escape(brand)
      : `<a href="${escape(brandUrl)}" style="color:inherit;text-decoration:none">${escape(brand)}</a>`;
  const cell = (style: string, content: string, className = ''): string =>
    `<tr><td class="${className}" style="${FONT};overflow-wrap:anywhere;word-break:break-word;${style}">${content}</td></tr>`;
  const rows = [
    cell('padding:0 4px 14px;font-size:17px;font-weight:700', name, 'brand'),
    cell(`padding:24px;border:${RULE};border-radius:10px;background:#fff`, parts.html, 'card'),
    cell('padding:4px', smallPrint(writeFoot(foot, html, ' · '))),
  ];
  const body = [
    `<div style="display:none">${escape(shorten(preview, LONGEST_PREVIEW))}</div>`,
    table(
      'width:100%;max-width:600px;margin:0 auto;table-layout:fixed;border-collapse:separate',
      rows.join('\n'),
    ),
  ];
  return {
    subject,
    text: `${subject}\n\n${parts.text.replace(/^\n/, '')}\n\n-- \n${writeFoot(foot, text, '\n')}\n`,
    html: `<!doctype html>\n<html lang="en"><head>${HEAD}</head><body class="page" style="margin:0;padding:24px 12px;background:#f3f4f6">\n${body.join('\n')}\n</body></html>\n`,
  };
}

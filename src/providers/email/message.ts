import type { Link } from '../chat/link.js';
import type { Markup } from '../digest/markup.js';
import type { Summary } from '../summary.js';
import { heading, html, page, panel, smallPrint, text, type Content } from './markup.js';

function linkLine({ address, isClickable }: Link, markup: Markup): string {
  return isClickable
    ? markup.link(address, 'View run history')
    : `${markup.bold('Run history:')} ${markup.literal(address)}`;
}

function factLines({ facts }: Summary, markup: Markup): string[] {
  return facts.map(({ label, value }) => `${markup.bold(`${label}:`)} ${value}`);
}

export function messageContent(summary: Summary): Content {
  const { tone, icon, outcome, name, note, error, link, eventId } = summary;
  const subject = `${icon} ${outcome}: ${name}`;
  const footer = `Event ID: ${eventId}`;
  const paragraphs = [
    [subject, note],
    [error && text.block(error)],
    factLines(summary, text),
    [link && linkLine(link, text), footer],
  ];
  const parts = [
    heading(html.literal(subject)),
    note && `<p>${note}</p>`,
    error && html.block(error),
    `<p>${factLines(summary, html).join('<br>\n')}</p>`,
    link && `<p>${linkLine(link, html)}</p>`,
  ];
  return {
    subject,
    text: `${paragraphs
      .map((lines) => lines.filter(Boolean).join('\n'))
      .filter(Boolean)
      .join('\n\n')}\n`,
    html: page([panel(tone, parts.filter(Boolean).join('\n')), smallPrint(html.literal(footer))]),
  };
}

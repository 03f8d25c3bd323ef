import { plainText, writeHeadline, writeSection, type Markup } from '../digest/markup.js';
import type { DigestSummary } from '../digest/summary.js';
import { heading, html, page, panel, smallPrint, text, type Content } from './markup.js';

// Gmail hides what comes after about 100 kB of a mail, and encoding it adds a third or more.
const MOST_HTML_BYTES = 50_000;

// Or an error would seem to belong to the job above it.
const spacedText: Markup = { ...text, block: (error) => `\n${text.block(error)}` };

function htmlOf(summary: DigestSummary): string {
  const panels = summary.sections.map((section) => {
    const lines = [html.bold(section.title), ...writeSection(section, html)];
    return panel(section.tone, lines.map((line) => `<div>${line}</div>`).join('\n'));
  });
  return page([
    heading(writeHeadline(summary, html)),
    ...panels,
    smallPrint(summary.footer.replaceAll('\n', '<br>\n')),
  ]);
}

export function fitsMail(summary: DigestSummary): boolean {
  return Buffer.byteLength(htmlOf(summary)) <= MOST_HTML_BYTES;
}

export function digestContent(summary: DigestSummary): Content {
  const subject = writeHeadline(summary, plainText);
  const sections = summary.sections.map((section) =>
    [section.title, ...writeSection(section, spacedText)].join('\n'),
  );
  return { subject, text: `${[subject, ...sections, summary.footer].join('\n\n')}\n`, html: htmlOf(summary) };
}

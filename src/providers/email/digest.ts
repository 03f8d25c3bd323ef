import { plainText } from '../chat/markup.js';
import { writeHeadline, writeSection } from '../digest/markup.js';
import type { DigestSummary, Section } from '../digest/summary.js';
import { heading, html, smallPrint, status, text } from './markup.js';
import { contentOf, type Content } from './page.js';

// Gmail hides what comes after about 100 kB of a mail, and encoding it adds a third or more.
const MOST_HTML_BYTES = 50_000;

function htmlOf(section: Section): string {
  const lines = writeSection(section, html).map((line) => `<div style="margin:4px 0">${line}</div>`);
  return [status(section.tone, section.title, '24px 0 8px'), ...lines].join('\n');
}

export function digestContent(summary: DigestSummary): Content {
  const { sections, footer, foot } = summary;
  const texts = sections.map((section) => [section.title, ...writeSection(section, text)].join('\n'));
  return contentOf({
    subject: writeHeadline(summary, plainText),
    preview: sections[0]?.groups[0]?.error ?? footer,
    text: [...texts, footer].join('\n\n'),
    html: [heading(writeHeadline(summary, html)), ...sections.map(htmlOf), smallPrint(footer)].join('\n'),
    foot,
  });
}

export function fitsMail(summary: DigestSummary): boolean {
  return Buffer.byteLength(digestContent(summary).html) <= MOST_HTML_BYTES;
}

import { plainText } from '../chat/markup.js';
import type { Line } from '../digest/line.js';
import { writeHeadline, writeLine } from '../digest/markup.js';
import type { DigestSummary, Section } from '../digest/summary.js';
import { COLOURS, footBlocks, openUrl, paragraph, run, teamsBody } from './card.js';

// A card of about 28 kB is dropped after the request has been accepted, so nothing would tell us.
const MOST_BYTES = 24_000;

function item(line: Line): object {
  const { link } = line;
  if (link?.isClickable !== true) return paragraph([run(writeLine(line, plainText))], 'None');
  const history = run('history', { selectAction: openUrl(link.address, 'history') });
  return paragraph([run(`${writeLine({ ...line, link: null }, plainText)} · `), history], 'None');
}

function sectionBlocks({ tone, title, groups, unnamed }: Section): (object | null)[] {
  return [
    paragraph([run(title, { weight: 'Bolder', color: COLOURS[tone] })], 'Medium'),
    ...groups.flatMap(({ error, note, fallback, lines }) => [
      error === null ? null : paragraph([run(error, { fontType: 'Monospace' })]),
      ...[note, fallback].map((aside) =>
        aside === null ? null : paragraph([run(aside, { isSubtle: true })], 'None'),
      ),
      ...lines.map(item),
    ]),
    unnamed === null ? null : paragraph([run(unnamed)], 'None'),
  ];
}

export function teamsDigest(summary: DigestSummary): string {
  return teamsBody([
    paragraph([run(writeHeadline(summary, plainText), { weight: 'Bolder', size: 'Medium' })]),
    ...summary.sections.flatMap(sectionBlocks),
    ...footBlocks(summary.footer, summary.foot),
  ]);
}

export function fitsTeams(summary: DigestSummary): boolean {
  return Buffer.byteLength(teamsDigest(summary)) <= MOST_BYTES;
}

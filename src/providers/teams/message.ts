import { writeTitle } from '../chat/markup.js';
import type { Summary } from '../summary.js';
import { COLOURS, footBlocks, openUrl, paragraph, run, teamsBody } from './card.js';

export function teamsMessage(summary: Summary): string {
  const { tone, note, error, fallback, facts, link, eventId, foot } = summary;
  const headline = run(writeTitle(summary), {
    weight: 'Bolder',
    size: 'Medium',
    color: COLOURS[tone],
  });
  return teamsBody(
    [
      paragraph([headline]),
      note === null ? null : paragraph([run(note)]),
      error === null ? null : paragraph([run(error, { fontType: 'Monospace' })]),
      fallback === null ? null : paragraph([run(fallback)]),
      // These are read as Markdown, and hold only our own words.
      facts.length === 0
        ? null
        : { type: 'FactSet', facts: facts.map(({ label, value }) => ({ title: label, value })) },
      link?.isClickable === false ? paragraph([run(`Run history: ${link.address}`)]) : null,
      ...footBlocks(`Event ID: ${eventId}`, foot),
    ],
    link?.isClickable === true ? [openUrl(link.address, link.label)] : undefined,
  );
}

import type { Summary } from '../summary.js';
import { COLOURS, openUrl, paragraph, run, teamsBody } from './card.js';

export function teamsMessage(summary: Summary): string {
  const { tone, icon, outcome, name, note, error, facts, link, eventId } = summary;
  const headline = run(`${icon} ${outcome}: ${name}`, {
    weight: 'Bolder',
    size: 'Medium',
    color: COLOURS[tone],
  });
  return teamsBody(
    [
      paragraph([headline]),
      note === null ? null : paragraph([run(note)]),
      error === null ? null : paragraph([run(error, { fontType: 'Monospace' })]),
      // These are read as Markdown, and hold only our own words.
      { type: 'FactSet', facts: facts.map(({ label, value }) => ({ title: label, value })) },
      link?.isClickable === false ? paragraph([run(`Run history: ${link.address}`)]) : null,
      paragraph([run(`Event ID: ${eventId}`, { size: 'Small', isSubtle: true })]),
    ],
    link?.isClickable === true ? [openUrl(link.address, 'View run history')] : undefined,
  );
}

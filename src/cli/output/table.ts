import { printable } from './text.js';

export type Cell = string | number | null | undefined;

const WIDE =
  /\p{Emoji_Presentation}|\ufe0f|[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}]/u;
const segmenter = new Intl.Segmenter();

function widthOf(text: string): number {
  let width = 0;
  for (const { segment } of segmenter.segment(text)) width += WIDE.test(segment) ? 2 : 1;
  return width;
}

/** Aligned lines. The last column is not padded, so long text belongs there. */
export function table(rows: readonly (readonly Cell[])[]): string[] {
  const texts = rows.map((row) => row.map((cell) => printable(String(cell ?? '-'))));
  const widths: number[] = [];
  for (const row of texts) {
    row
      .slice(0, -1)
      .forEach((text, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf(text))));
  }
  const pad = (text: string, column: number): string =>
    text + ' '.repeat((widths[column] ?? 0) - widthOf(text));
  return texts.map((row) => [...row.slice(0, -1).map(pad), row.at(-1)].join('  ').trimEnd());
}

/** Labels and their values, without the labels that have none. */
export function fields(values: Record<string, Cell>): string[] {
  return table(Object.entries(values).filter(([, value]) => value !== null && value !== undefined));
}

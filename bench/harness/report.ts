import { figureOf, type Figure } from './statistics.js';

const RELATIONS = {
  'at least': (value: number, bound: number): boolean => value >= bound,
  'at most': (value: number, bound: number): boolean => value <= bound,
  under: (value: number, bound: number): boolean => value < bound,
};

type Target = readonly [relation: keyof typeof RELATIONS, bound: number];

interface Measured {
  measure: string;
  unit: string;
  ours: Figure;
  peer?: Figure;
  ratio?: Figure;
  /** For the ratio where there is one, otherwise for our figure. */
  target?: Target | undefined;
}

export type Row = Measured | { measure: string; absence: 'skipped' | 'FAILED' };

/** The ratio is taken within each round, whose two runs met much the same machine. */
export function compare(measure: string, unit: string, ours: number[], peer: number[], target?: Target): Row {
  const ratio = figureOf(ours.map((value, round) => value / (peer[round] ?? NaN)));
  return { measure, unit, ours: figureOf(ours), peer: figureOf(peer), ratio, target };
}

function show(value: number): string {
  return value.toLocaleString(
    'en',
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

function showFigure(figure: Figure | undefined, unit = ''): string {
  if (figure === undefined) return '';
  const spread = figure.least === figure.most ? '' : `(${show(figure.least)}–${show(figure.most)})`;
  return [show(figure.value), unit, spread].filter(Boolean).join(' ');
}

function cellsOf(row: Row): string[] {
  if ('absence' in row) return [row.measure, '', '', '', '', row.absence];
  const { measure, unit, ours, peer, ratio, target } = row;
  const figures = [measure, showFigure(ours, unit), showFigure(peer, unit), showFigure(ratio)];
  if (target === undefined) return [...figures, '', ''];
  const [relation, bound] = target;
  const { value } = ratio ?? ours;
  const isMet = Number.isFinite(value) && RELATIONS[relation](value, bound);
  return [...figures, `${relation} ${show(bound)} ${ratio ? '' : unit}`.trim(), isMet ? 'met' : 'MISSED'];
}

/** In Markdown, and aligned for a terminal. */
export function tableOf(rows: readonly Row[]): string {
  const head = ['measure', 'ours', 'against', 'ratio', 'target', 'result'];
  const body = rows.map(cellsOf);
  const widths = head.map((title, column) =>
    Math.max(title.length, ...body.map((cells) => cells[column]?.length ?? 0)),
  );
  return [head, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

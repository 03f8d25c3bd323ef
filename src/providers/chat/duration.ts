import { counted } from '../../base/text.js';

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const;

/** "812 ms", "1.5 seconds", "2 minutes 5 seconds": never more than two neighbouring units. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 0) return `-${formatDuration(-milliseconds)}`;
  if (milliseconds < 1000) return `${milliseconds} ms`;
  const tenths = Math.round(milliseconds / 100);
  if (tenths < 600) return counted(tenths / 10, 'second');

  let left = Math.round(milliseconds / 1000);
  const parts = UNITS.map(([noun, seconds]) => {
    const amount = Math.floor(left / seconds);
    left %= seconds;
    return amount === 0 ? '' : counted(amount, noun);
  });
  const largest = parts.findIndex(Boolean);
  const shown = parts.slice(largest, largest + 2);
  return shown.join(' ').trim();
}

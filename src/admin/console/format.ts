import { toSeconds } from '../../base/text.js';
import { html, type Html } from './html.js';

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;
const numbers = new Intl.NumberFormat('en');

export const number = (value: number): string => numbers.format(value);

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${number(count)} ${count === 1 ? one : many}`;
}

const sizes = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const size = (bytes: number): string =>
  bytes < 1e6 ? `${sizes.format(bytes / 1e3)}\u00a0kB` : `${sizes.format(bytes / 1e6)}\u00a0MB`;

export const deliveriesCounted = (count: number): string => counted(count, 'delivery', 'deliveries');

/** The largest unit, and the next while that still matters: `3 min 20 s`, but `25 min`. */
export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  const index = UNITS.findIndex(([, length]) => whole >= length);
  const [unit, next] = [UNITS[index], UNITS[index + 1]];
  if (unit === undefined) return 'under 1\u00a0s';
  const count = Math.floor(whole / unit[1]);
  const rest = next && count < 10 ? Math.floor((whole % unit[1]) / next[1]) : 0;
  return `${number(count)}\u00a0${unit[0]}${next && rest > 0 ? `\u00a0${rest}\u00a0${next[0]}` : ''}`;
}

export const secondsSince = (time: string): number => (Date.now() - Date.parse(time)) / 1000;

export function relative(time: string): string {
  const seconds = secondsSince(time);
  if (Math.abs(seconds) < 1) return 'just now';
  return seconds > 0 ? `${duration(seconds)} ago` : `in ${duration(-seconds)}`;
}

/** In UTC, as the logs are, and with its day unless that is today. */
export function clock(time: string): Html {
  const isToday = time.startsWith(toSeconds(Date.now()).slice(0, 10));
  const shown = `${time.slice(isToday ? 11 : 0, 19).replace('T', ' ')} UTC`;
  return html`<time datetime="${time}">${shown}</time>`;
}

export const moment = (time: string): Html =>
  html`${clock(time)} <span class="quiet">(${relative(time)})</span>`;

/** For a table's cell. */
export const stackedMoment = (time: string): Html => html`${relative(time)} <small>${clock(time)}</small>`;

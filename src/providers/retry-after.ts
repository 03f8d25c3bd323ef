import type { InboundResponse } from '../egress/http.js';

const SECONDS = /^\d+(\.\d+)?$/;
// Date.parse also takes "-1" for a date, so it gets only what ends in a time of day and a zone.
const ZONED_DATE = /\d:\d\d(:\d\d)? (GMT|UTC?|(GMT)?[+-]\d\d:?\d\d)$/i;
const ASCTIME = /^[a-z]{3} [a-z]{3} {1,2}\d\d? \d\d:\d\d:\d\d \d{4}$/i;

function parse(header: string, now: number): number {
  const value = header.trim();
  if (SECONDS.test(value)) return Math.round(Number(value) * 1000);
  // Without the zone, Date.parse would read it as local time.
  if (ASCTIME.test(value)) return Math.max(0, Date.parse(`${value} GMT`) - now);
  return ZONED_DATE.test(value) ? Math.max(0, Date.parse(value) - now) : NaN;
}

/** The wait that a response's Retry-After asks for, before the cap. Of several, the longest. */
export function retryAfterMs({ headers }: Pick<InboundResponse, 'headers'>, now: number): number | undefined {
  const waits = [headers['retry-after'] ?? []]
    .flat()
    .map((header) => parse(header, now))
    .filter((wait) => !Number.isNaN(wait));
  return waits.length > 0 ? Math.max(...waits) : undefined;
}

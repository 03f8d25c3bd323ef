import type { InboundResponse } from '../egress/exchange.js';

function parse(header: string, now: number): number {
  const value = header.trim();
  if (/^\d+$/.test(value)) return Number(value) * 1000;
  // Date.parse also takes "1.5" and "-1" for dates.
  return value.endsWith('GMT') ? Math.max(0, Date.parse(value) - now) : NaN;
}

/** The wait that a response's Retry-After asks for, before the cap. Of several, the longest. */
export function retryAfterMs({ headers }: Pick<InboundResponse, 'headers'>, now: number): number | undefined {
  const waits = [headers['retry-after'] ?? []]
    .flat()
    .map((header) => parse(header, now))
    .filter((wait) => !Number.isNaN(wait));
  return waits.length > 0 ? Math.max(...waits) : undefined;
}

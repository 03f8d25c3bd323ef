import type { OutboundRequest } from '../../egress/http.js';

export function requestTo(
  url: string | URL,
  body: string,
  headers: Record<string, string> = {},
): OutboundRequest {
  return { url: new URL(url), headers: { 'User-Agent': 'CronEngine-Notify/1', ...headers }, body };
}

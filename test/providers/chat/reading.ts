import type { OutboundRequest } from '../../../src/egress/http.js';
import type { Shown } from '../../support/stand-ins/index.js';
import { kits } from '../../support/stand-ins/kits.js';
import type { ChatType } from './channels.js';

/** What a reader sees of a request. It throws if the provider would refuse it, or if it pings anyone. */
export function read(type: ChatType, message: OutboundRequest): Shown {
  if (kits[type].read) return kits[type].read(message);
  const { url, headers, body } = message;
  const verdict = kits[type].check({
    path: url.pathname + url.search,
    headers: { 'content-type': 'application/json', 'user-agent': headers['User-Agent'] },
    body,
  });
  if ('problem' in verdict) throw new Error(`Refused: ${verdict.problem}`);
  if (verdict.pings.length > 0) throw new Error(`Pinged: ${verdict.pings.join(' ')}`);
  return verdict;
}

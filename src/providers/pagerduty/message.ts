import { createHash } from 'node:crypto';
import { isIncidentType, type WebhookEvent } from '../../contract/event.js';
import type { Scope } from '../../base/names.js';
import type { Origin } from '../provider.js';
import { summarise } from '../summary.js';
import type { PagerDutySettings } from './settings.js';

export const ALERTS_PATH = '/v2/enqueue';
// A change event shows on the service's timeline, and can open or close nothing.
const CHANGES_PATH = '/v2/change/enqueue';

/** Two tenants may share a service, and both have a job 7. Changing this would strand the alerts that are open. */
function dedupKey(tenant: Scope, jobId: number): string {
  const owner =
    tenant === undefined ? '' : `${createHash('sha256').update(tenant).digest('hex').slice(0, 32)}/`;
  return `cronengine/${owner}job/${jobId}`;
}

export function pagerDutyMessage(
  { routing_key, severity = 'error' }: PagerDutySettings,
  event: WebhookEvent,
  origin: Origin,
): { path: string; body: object } {
  const { outcome, name, note, error, fallback, facts, link, eventId, foot } = summarise(event, origin);
  const payload = {
    summary: [outcome, name].join(': '),
    source: foot.brand,
    timestamp: event.run.fired_at,
    custom_details: {
      Note: note ?? undefined,
      Error: error ?? undefined,
      Fallback: fallback ?? undefined,
      ...Object.fromEntries(facts.map(({ label, value }) => [label, value])),
      'Run history': link?.isClickable === false ? link.address : undefined,
      'Event ID': eventId,
    },
  };
  const links = link?.isClickable === true ? [{ href: link.address, text: link.label }] : undefined;
  if (event.test === true || !isIncidentType(event.type))
    return { path: CHANGES_PATH, body: { routing_key, payload, links } };

  const event_action = event.type === 'job.failed' ? 'trigger' : 'resolve';
  const dedup_key = dedupKey(origin.tenant, event.job.id);
  return {
    path: ALERTS_PATH,
    body: { routing_key, event_action, dedup_key, payload: { ...payload, severity }, links },
  };
}

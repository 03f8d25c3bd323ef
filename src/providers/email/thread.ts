import { createHash } from 'node:crypto';
import { incidentSchema, isIncidentType, type WebhookEvent } from '../../contract/event.js';
import type { Mail } from '../../egress/mail/mail.js';
import type { Origin } from '../provider.js';

type Thread = Pick<Mail, 'id' | 'references' | 'inReplyTo'>;

/** Mailboxes drop a mail whose id they have seen, so ids of two tenants or two channels must never meet. */
function idOf({ tenant, channel }: Origin, ...about: unknown[]): string {
  return createHash('sha256')
    .update(JSON.stringify([tenant ?? null, channel, ...about]))
    .digest('hex')
    .slice(0, 32);
}

// An event's id may be used again after a day.
const marksOf = ({ id, created_at }: WebhookEvent): string[] => [id, created_at];

/** An incident's mails also refer to one that is never sent, which joins them where the alert is not known. */
export function threadOf(event: WebhookEvent, origin: Origin): Thread {
  const incident = isIncidentType(event.type) ? incidentSchema.safeParse(event.incident).data : undefined;
  const root = incident && idOf(origin, 'incident', event.job.id, incident.started_at);
  const alert = origin.alert && idOf(origin, 'event', marksOf(origin.alert));
  return {
    id: idOf(origin, 'event', marksOf(event)),
    references: [root, alert].filter((id) => id !== undefined),
    inReplyTo: event.type === 'job.recovered' ? (alert ?? root) : undefined,
  };
}

/** A retry that covers other events is another mail. */
export function digestThread(covered: readonly WebhookEvent[], origin: Origin): Thread {
  return { id: idOf(origin, 'digest', covered.map(marksOf).sort()), references: [], inReplyTo: undefined };
}

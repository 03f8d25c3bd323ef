import { z } from 'zod';
import { eventSchema, incidentSchema, isIncidentType, type WebhookEvent } from '../../contract/event.js';
import { reasonSchema, type Reason } from '../../base/errors.js';
import { nameIn, type Scope } from '../../base/names.js';

/** As in intake/lua/includes/seen.lua. */
export const DEDUPLICATION_MS = 24 * 3_600_000;

/** A delivery's BullMQ job data. It names its channel and never holds a credential in the clear. */
export interface DeliveryData {
  tenant?: Scope;
  /** Empty when the message gave no usable id. */
  channel: string;
  event: WebhookEvent;
  /** Why intake refused the channel. The delivery fails with this, and a replay tries the stored channel. */
  refusal?: Reason;
  /** Its message's trace context. */
  traceparent?: string;
  /** An operator's test: sent once, ahead of all else, whatever the channel's status. */
  isTest?: true | undefined;
  /** Makes a test a request to confirm the channel: its link, sealed under the event's id. */
  sealedLink?: string | undefined;
}

const dataSchema = z.object({
  tenant: z.string().optional(),
  channel: z.string(),
  event: eventSchema,
  refusal: reasonSchema.optional(),
  traceparent: z.string().optional(),
  isTest: z.literal(true).optional(),
  sealedLink: z.string().optional(),
});

/** It checks and does not copy, so that the body keeps the order of its fields. */
export function isDeliveryData(data: unknown): data is DeliveryData {
  return dataSchema.safeParse(data).success;
}

/** Where a delivery stands in the scripts' keys: the names of its channel and its cron job. */
export interface Placement {
  channel: string;
  job: string;
  isOrdered: boolean;
  isRecovery?: true | undefined;
  isTest?: true | undefined;
  /** Set for the alert of an incident. */
  incidentStartedAt?: string | undefined;
}

export function placementOf({
  tenant,
  channel,
  event,
  isTest,
}: Pick<DeliveryData, 'tenant' | 'channel' | 'event' | 'isTest'>): Placement {
  const isAlert = event.type === 'job.failed' && 'incident' in event;
  const incidentStartedAt = isAlert ? incidentSchema.safeParse(event.incident).data?.started_at : undefined;
  return {
    channel: nameIn(tenant, channel),
    job: nameIn(tenant, event.job.id),
    isOrdered: isIncidentType(event.type),
    isRecovery: event.type === 'job.recovered' || undefined,
    isTest,
    incidentStartedAt,
  };
}

/** A delivery's id is the microsecond of its acceptance, so ids sort by age. */
export const DELIVERY_ID = /^d[\da-f]{13}$/;

/** On the fleet's clock. */
export function acceptedAt(deliveryId: string): number {
  return Math.floor(parseInt(deliveryId.slice(1), 16) / 1000);
}

export const deliveryStates = ['pending', 'delivered', 'failed'] as const;
export type DeliveryState = (typeof deliveryStates)[number];

export const attemptSchema = z.object({
  at: z.string(),
  address: z.string().nullable().describe('The address that was tried.'),
  status: z.int().nullable().describe('The HTTP or SMTP status, if there was a response.'),
  error: reasonSchema.nullable(),
  duration_ms: z.int(),
  response: z.string().nullable().describe('The first 1 kB of the response, with credentials masked.'),
  next_attempt_at: z.string().nullable(),
});

/** One line of a delivery's BullMQ job log. */
export type Attempt = z.infer<typeof attemptSchema>;

import { z } from 'zod';
import { eventSchema, incidentSchema, isIncidentType, type WebhookEvent } from '../../contract/event.js';
import { reasonSchema, type Reason } from '../../base/errors.js';
import { nameIn, type Scope } from '../../base/names.js';

export const DEDUPLICATION_MS = 24 * 3_600_000;

/** The first release would send a tenant's delivery to the channel of that id with no tenant. It leaves format 2 alone. */
export const deliveryFormatOf = (tenant: unknown): number => (tenant === undefined ? 1 : 2);

/** A delivery's BullMQ job data. It names its channel and never holds a credential. */
export interface DeliveryData {
  format: number;
  tenant?: Scope;
  /** Empty when the message gave no usable id. */
  channel: string;
  event: WebhookEvent;
  /** Why intake refused the channel. The delivery fails with this, and a replay tries the stored channel. */
  refusal?: Reason;
  /** Its message's trace context. It needs no new format, as the first release passes over it. */
  traceparent?: string;
  /** An operator's test: sent once, ahead of all else, whatever the channel's status. */
  isTest?: true;
}

const dataSchema = z.object({
  format: z.int(),
  tenant: z.string().optional(),
  channel: z.string(),
  event: eventSchema,
  refusal: reasonSchema.optional(),
  traceparent: z.string().optional(),
  isTest: z.literal(true).optional(),
});

/** It checks and does not copy, so that the body keeps the order of its fields. */
export function isDeliveryData(data: unknown): data is DeliveryData {
  const parsed = dataSchema.safeParse(data).data;
  return parsed !== undefined && parsed.format === deliveryFormatOf(parsed.tenant);
}

export function isNewerData(data: unknown): boolean {
  const parsed = z.object({ format: z.int(), tenant: z.unknown().optional() }).safeParse(data).data;
  return parsed !== undefined && parsed.format > deliveryFormatOf(parsed.tenant);
}

/** Where a delivery stands in the scripts' keys: the names of its channel and its cron job. */
export interface Placement {
  channel: string;
  job: string;
  isOrdered: boolean;
  isRecovery?: true | undefined;
  /** Set for the alert of an incident. */
  incidentStartedAt?: string | undefined;
}

export function placementOf({
  tenant,
  channel,
  event,
}: Pick<DeliveryData, 'tenant' | 'channel' | 'event'>): Placement {
  const isAlert = event.type === 'job.failed' && 'incident' in event;
  const incidentStartedAt = isAlert ? incidentSchema.safeParse(event.incident).data?.started_at : undefined;
  return {
    channel: nameIn(tenant, channel),
    job: nameIn(tenant, event.job.id),
    isOrdered: isIncidentType(event.type),
    isRecovery: event.type === 'job.recovered' || undefined,
    incidentStartedAt,
  };
}

/** A delivery's id is the microsecond of its acceptance, so ids sort by age. */
export const DELIVERY_ID = /^d[\da-f]{13}$/;

export function idAt(microseconds: number): string {
  return `d${Math.min(microseconds, 16 ** 13 - 1)
    .toString(16)
    .padStart(13, '0')}`;
}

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

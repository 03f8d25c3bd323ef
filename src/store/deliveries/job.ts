import { z } from 'zod';
import { parseJson } from '../../base/json-text.js';
import { eventSchema, incidentSchema, isIncidentType } from '../../contract/event.js';
import { reasonSchema } from '../../base/errors.js';
import { nameIn } from '../../base/names.js';

const dataSchema = z.object({
  tenant: z.string().optional(),
  /** Empty when the message gave no usable id. */
  channel: z.string(),
  event: eventSchema,
  /** Why intake refused the channel. The delivery fails with this, and a replay tries the stored channel. */
  refusal: reasonSchema.optional(),
  /** Its message's trace context. */
  traceparent: z.string().optional(),
  /** An operator's test: sent once, ahead of all else, whatever the channel's status. */
  isTest: z.literal(true).optional(),
  /** Makes a test a request to confirm the channel: its link, sealed under the event's id. */
  sealedLink: z.string().optional(),
});

/** A delivery's BullMQ job data. It names its channel and never holds a credential in the clear. */
export type DeliveryData = z.infer<typeof dataSchema>;

/** It checks and does not copy, so that the body keeps the order of its fields. */
function isDeliveryData(data: unknown): data is DeliveryData {
  return dataSchema.safeParse(data).success;
}

/** Nothing if the text is damaged. */
export function readDeliveryData(text: string): DeliveryData | undefined {
  const parsed = parseJson(text);
  return 'value' in parsed && isDeliveryData(parsed.value) ? parsed.value : undefined;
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

export function placementOf({ tenant, channel, event, isTest }: DeliveryData): Placement {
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

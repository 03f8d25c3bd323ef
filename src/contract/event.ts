import { z } from 'zod';

export const eventTypes = ['job.failed', 'job.recovered', 'job.run.succeeded', 'job.run.failed'] as const;
export type EventType = (typeof eventTypes)[number];

const time = z.iso.datetime({ precision: 0 });

/** The body of a webhook, as published. Fields beyond these pass through. */
export const eventSchema = z.looseObject({
  version: z.literal('1'),
  id: z.string().describe('The same on every attempt. Drop repeats by it.'),
  type: z.enum(eventTypes),
  created_at: time,
  job: z.looseObject({ id: z.int(), name: z.string(), url: z.string(), history_url: z.string() }),
  run: z.looseObject({
    id: z.int(),
    success: z.boolean(),
    http_status: z.int().nullable().describe('null when the run got no HTTP response'),
    duration_ms: z.int().nullable(),
    error: z.string().nullable(),
    fired_at: time,
  }),
});

export type WebhookEvent = z.infer<typeof eventSchema>;

/** The `incident` field that events made from run reports carry. */
export const incidentSchema = z.object({
  failures: z.int().positive(),
  started_at: time,
  ended_at: time.optional().describe("When the job recovered, if that was before this event's run."),
  in_a_row: z
    .int()
    .optional()
    .describe('The latest failures in a row, if successes came between them and the others.'),
  reminder: z.literal(true).optional().describe('The channel has had an alert of this incident already.'),
});

/** The `fallback` field of an alert that goes to a channel because another could not be told. */
export const fallbackSchema = z.object({
  channel_id: z.string(),
  channel_type: z.string(),
  reason: z.string(),
});

/** These two keep their order, and go ahead of every-run events. */
export function isIncidentType(type: EventType | undefined): boolean {
  return type === 'job.failed' || type === 'job.recovered';
}

export function isSuccessType(type: EventType): boolean {
  return type === 'job.recovered' || type === 'job.run.succeeded';
}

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
export const incidentSchema = z.object({ failures: z.int().positive(), started_at: time });

/** These two keep their order, and go ahead of every-run events. */
export function isIncidentType(type: EventType): boolean {
  return type === 'job.failed' || type === 'job.recovered';
}

export function isSuccessType(type: EventType): boolean {
  return type === 'job.recovered' || type === 'job.run.succeeded';
}

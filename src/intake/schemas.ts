import { z } from 'zod';
import { eventTypes, isSuccessType, type EventType } from '../contract/event.js';
import { expecting, flag, integer, nullable, rounded, text, time } from '../contract/fields.js';
import { shorten } from '../runtime/text.js';
import { MOST_CHANNELS_PER_MESSAGE, MOST_ERROR_LENGTH, MOST_EVENT_ID_LENGTH } from './limits.js';

const jobFields = { id: integer(), name: text, url: text, history_url: text };

const STATUS_FORM = 'an HTTP status such as 503, or null (or 0) for no response';

const runFields = {
  id: integer(),
  success: flag,
  http_status: nullable(
    integer(STATUS_FORM)
      .refine((status) => status === 0 || (status >= 100 && status <= 999), expecting(STATUS_FORM))
      .transform((status) => status || null),
  ),
  duration_ms: nullable(rounded),
  error: text
    .transform((error) => shorten(error, MOST_ERROR_LENGTH, '… [truncated]'))
    .nullable()
    .default(null),
  fired_at: time,
};

const anObject = expecting('an object');
const eventType = z.enum(eventTypes, expecting(`one of ${eventTypes.join(', ')}`));

/** Marks where a channel goes. It is read apart, so that a bad one does not stop the others. */
export const channelSlot = z.unknown();

const event = z
  .looseObject(
    {
      version: nullable(z.literal(['1', 1], expecting('"1"'))),
      id: text.refine(
        (id) => id.length <= MOST_EVENT_ID_LENGTH && /^[!-~]([ -~]*[!-~])?$/.test(id),
        `cannot go in a header; send 1 to ${MOST_EVENT_ID_LENGTH} printable ASCII characters, with no space at either end`,
      ),
      type: eventType,
      created_at: nullable(time),
      job: z.looseObject(jobFields, anObject),
      run: z.looseObject(runFields, anObject),
    },
    anObject,
  )
  .superRefine(({ type, run }, context) => {
    if (run.success === isSuccessType(type)) return;
    const message = `contradicts run.success; ${type} needs it to be ${String(isSuccessType(type))}`;
    context.addIssue({ code: 'custom', path: ['type'], message });
  });

const TOO_MANY = `has more than ${MOST_CHANNELS_PER_MESSAGE} entries; send at most that many channels in one message`;

export const eventMessageSchema = z.strictObject({
  event,
  channels: z
    .array(
      channelSlot,
      expecting('a list of channel ids or definitions (in PHP, pass it through array_values)'),
    )
    .min(1, 'is empty, so the event would reach nobody; name at least one channel')
    .max(MOST_CHANNELS_PER_MESSAGE, TOO_MANY),
});

function count(form: string): z.ZodType<number | null> {
  return nullable(integer(form).refine((value) => value >= 1, expecting(form)));
}

export const ruleSchema = z.strictObject(
  {
    channel: channelSlot.refine((channel) => channel !== undefined, 'is missing; send an id or a definition'),
    on: z
      .array(eventType, expecting('a list of event types, such as ["job.failed", "job.recovered"]'))
      .nullish()
      .transform((types): EventType[] => types ?? ['job.failed', 'job.recovered']),
    threshold: count('a whole number of failures, 1 or more').transform((threshold) => threshold ?? 1),
    repeat_every: count('a whole number of failures, 1 or more, or null for never'),
  },
  expecting('a rule, such as {"channel": 11}'),
);

export const runReportSchema = z.strictObject({
  job: z.object(jobFields, anObject),
  run: z.object(runFields, anObject),
  notify: z
    .array(z.unknown(), expecting('a list of rules (in PHP, pass it through array_values)'))
    // Counted before any rule is read, so that a huge list is refused quickly.
    .max(MOST_CHANNELS_PER_MESSAGE, TOO_MANY)
    .pipe(z.array(ruleSchema)),
});

export type RunReport = z.infer<typeof runReportSchema>;

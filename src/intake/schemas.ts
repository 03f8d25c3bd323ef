import { z } from 'zod';
import { eventTypes, isSuccessType, type EventType } from '../contract/event.js';
import { expecting, flag, integer, nullable, rounded, text, time } from '../contract/fields.js';
import { tenantIdSchema } from '../contract/ids.js';
import type { Scope } from '../base/names.js';
import { shorten } from '../base/text.js';
import {
  MOST_CHANNELS_PER_MESSAGE,
  MOST_ERROR_LENGTH,
  MOST_EVENT_ID_LENGTH,
  MOST_TYPES_PER_RULE,
} from './limits.js';
import { findCredentials } from './misplaced.js';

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
const TYPE_FORM = `one of ${eventTypes.join(', ')}`;
export const eventType = z.enum(eventTypes, expecting(TYPE_FORM));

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
  })
  .superRefine((fields, context) => {
    const path = findCredentials(fields);
    if (path === undefined) return;
    const message =
      "holds a channel's URL or secret, and an event is shown and sent as it is; put channels beside event, not inside it";
    context.addIssue({ code: 'custom', path, message });
  });

const TOO_MANY = `has more than ${MOST_CHANNELS_PER_MESSAGE} entries; send at most that many channels in one message`;

const tenant = nullable(tenantIdSchema).describe('The customer that the message belongs to.');

const traceparent = z
  .unknown()
  .optional()
  .describe("A W3C trace context, which the deliveries' spans link to. A malformed one is ignored.");

/** The tenant that a message names, however wrong the rest of it is. */
export function tenantIn(message: unknown): Scope {
  const isNamed = typeof message === 'object' && message !== null && 'tenant' in message;
  return isNamed ? tenantIdSchema.safeParse(message.tenant).data : undefined;
}

export const eventMessageSchema = z.strictObject({
  tenant,
  traceparent,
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

const isEventType = (value: unknown): value is EventType => eventTypes.some((type) => type === value);

/** Only the first wrong entry is named, as a call full of them would be slow to describe. */
export const wantedTypes = z
  .array(z.unknown(), expecting('a list of event types, such as ["job.failed", "job.recovered"]'))
  .max(MOST_TYPES_PER_RULE, `has more than ${MOST_TYPES_PER_RULE} entries; name each event type once`)
  .transform((types, context) => {
    if (types.every(isEventType)) return types;
    const path = [types.findIndex((type) => !isEventType(type))];
    context.addIssue({ code: 'custom', path, message: `must be ${TYPE_FORM}` });
    return z.NEVER;
  });

export const ruleSchema = z.strictObject(
  {
    channel: channelSlot.refine((channel) => channel !== undefined, 'is missing; send an id or a definition'),
    on: wantedTypes.nullish().transform((types): EventType[] => types ?? ['job.failed', 'job.recovered']),
    threshold: count('a whole number of failures, 1 or more').transform((threshold) => threshold ?? 1),
    recover_after: count('a whole number of successes, 1 or more').transform((successes) => successes ?? 1),
    repeat_every: count('a whole number of failures, 1 or more, or null for never'),
  },
  expecting('a rule, such as {"channel": 11}'),
);

export const runReportSchema = z.strictObject({
  tenant,
  traceparent,
  job: z.object(jobFields, anObject),
  run: z.object(runFields, anObject),
  notify: z
    .array(z.unknown(), expecting('a list of rules (in PHP, pass it through array_values)'))
    // Counted before any rule is read, so that a huge list is refused quickly.
    .max(MOST_CHANNELS_PER_MESSAGE, TOO_MANY)
    .pipe(z.array(ruleSchema)),
});

export type RunReport = z.infer<typeof runReportSchema>;

// A field with a default only describes: if it is wrong, the message is read without it. See lenient.ts.
import { z } from 'zod';
import { eventTypes, isSuccessType, type EventType } from '../contract/event.js';
import { expecting, flag, integer, nullable, rounded, text, time } from '../contract/fields.js';
import { tenantIdSchema } from '../contract/ids.js';
import type { Scope } from '../base/names.js';
import { shortenMiddle } from '../base/text.js';
import { resembles, toList } from './lenient.js';
import { MOST_ERROR_LENGTH, MOST_EVENT_ID_LENGTH } from './limits.js';

/** As `nullable`, and for the `false` with which PHP's functions say that there is no value. */
function orNone<Output>(schema: z.ZodType<Output>): z.ZodType<Output | null> {
  return z
    .preprocess((value) => (value === false || value === '' ? null : value), schema.nullable())
    .default(null);
}

const A_STRING = expecting('a string');

/** PHP's JSON_NUMERIC_CHECK makes a number of any text that reads as one. */
const words = z
  .union([z.string(), z.number(), z.literal(false), z.null()], A_STRING)
  .transform((value) => (value === false ? '' : String(value ?? '')))
  .default('');

export const jobFields = { id: integer(), name: words, url: words, history_url: words };

const STATUS_FORM = 'an HTTP status such as 503, or null (or 0) for no response';
const STATUS_LINE = /^(?:HTTP\S* )?(\d{3})(?: [a-z][a-z' -]*)?$/i;

const status = z.preprocess(
  (value) => (typeof value === 'string' ? value.replace(STATUS_LINE, '$1') : value),
  integer(STATUS_FORM)
    .refine((code) => code === 0 || (code >= 100 && code <= 999), expecting(STATUS_FORM))
    .transform((code) => code || null),
);

const error = z
  .union([z.string(), z.number(), z.array(z.string()), z.literal(false), z.null()], A_STRING)
  .default(null)
  .transform((given) => {
    if (given === null || given === false) return null;
    const whole = Array.isArray(given) ? given.join('\n') : String(given);
    return whole.length > MOST_ERROR_LENGTH ? shortenMiddle(whole.trim(), MOST_ERROR_LENGTH) : whole;
  })
  .describe('A text, or a list of its lines.');

export const runFields = {
  id: integer(),
  success: flag,
  http_status: orNone(status),
  duration_ms: orNone(rounded),
  error,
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
      version: orNone(z.literal(['1', 1], expecting('"1"'))),
      id: text.refine(
        (id) => id.length <= MOST_EVENT_ID_LENGTH && /^[!-~]([ -~]*[!-~])?$/.test(id),
        `cannot go in a header; send 1 to ${MOST_EVENT_ID_LENGTH} printable ASCII characters, with no space at either end`,
      ),
      type: z.preprocess((type) => (typeof type === 'string' ? type.trim().toLowerCase() : type), eventType),
      created_at: orNone(time),
      job: z.looseObject(jobFields, anObject),
      run: z.looseObject({ ...runFields, success: nullable(flag) }, anObject),
    },
    anObject,
  )
  .superRefine(({ type, run }, context) => {
    if (run.success !== !isSuccessType(type)) return;
    const message = `contradicts run.success; ${type} needs it to be ${String(isSuccessType(type))}`;
    context.addIssue({ code: 'custom', path: ['type'], message });
  });

export const messageTenant = nullable(tenantIdSchema).describe('The customer that the message belongs to.');

export const traceparent = z
  .unknown()
  .optional()
  .describe("A W3C trace context, which the deliveries' spans link to. A malformed one is ignored.");

/** The tenant that a message names, however wrong the rest of it is. */
export function tenantIn(message: unknown): Scope {
  const isNamed = typeof message === 'object' && message !== null && 'tenant' in message;
  return isNamed ? tenantIdSchema.safeParse(message.tenant).data : undefined;
}

/** A key that seems to be meant for `tenant`. */
export function misspeltTenantIn(message: object): string | undefined {
  return Object.keys(message).find(
    (key) => !messageKeys.has(key) && (/tenant/i.test(key) || resembles(key, 'tenant')),
  );
}

export const channelList = z
  .array(channelSlot, expecting('a list of channel ids or definitions'))
  .min(1, 'is empty, so the event would reach nobody; name at least one channel');

export const eventMessageSchema = z.strictObject({
  tenant: messageTenant,
  traceparent,
  event,
  channels: z.preprocess(toList, channelList),
});

function count(form: string): z.ZodType<number | null> {
  return orNone(
    integer(form)
      .refine((value) => value >= 0, expecting(form))
      .transform((value) => value || null),
  );
}

export const isEventType = (value: unknown): value is EventType => eventTypes.some((type) => type === value);

/** Event types may also come in one text, as SQL keeps a set. */
export function typesIn(value: unknown): unknown {
  const list = typeof value === 'string' ? (value.match(/[\w.]+/g) ?? value) : toList(value);
  if (!Array.isArray(list)) return list;
  return list.map((type: unknown) => (typeof type === 'string' ? type.trim().toLowerCase() : type));
}

/** Only the first wrong entry is named, as a call full of them would be slow to describe. */
export const wantedTypes = z
  .array(z.unknown(), expecting('a list of event types, such as ["job.failed", "job.recovered"]'))
  .transform((types, context) => {
    if (types.every(isEventType)) return types;
    const position = types.findIndex((type) => !isEventType(type));
    context.addIssue({
      code: 'custom',
      path: [position],
      input: types[position],
      message: `must be ${TYPE_FORM}`,
    });
    return z.NEVER;
  });

const SECONDS_FORM = 'a whole number of seconds, 60 or more, or 0 or null for never';

export const ruleSchema = z.strictObject({
  channel: channelSlot.optional(),
  on: z
    .preprocess(typesIn, wantedTypes)
    .nullish()
    .transform((types): EventType[] => types ?? ['job.failed', 'job.recovered']),
  threshold: count('a whole number of failures, 1 or more').transform((threshold) => threshold ?? 1),
  recover_after: count('a whole number of successes, 1 or more').transform((successes) => successes ?? 1),
  repeat_every: count('a whole number of failures, or 0 or null for never'),
  repeat_every_seconds: count(SECONDS_FORM).refine(
    (seconds) => (seconds ?? 60) >= 60,
    expecting(SECONDS_FORM),
  ),
});

/** Each rule is read apart, so that a bad one does not stop the others. */
export const ruleList = z.array(z.unknown(), expecting('a list of rules, such as [{"channel": 11}]'));

export const runReportSchema = z.strictObject({
  tenant: messageTenant,
  traceparent,
  job: z.object(jobFields, anObject),
  run: z.object(runFields, anObject),
  notify: z.preprocess(toList, ruleList),
});

const messageKeys = new Set(Object.keys({ ...eventMessageSchema.shape, ...runReportSchema.shape }));

export type Rule = z.infer<typeof ruleSchema>;

import { z } from 'zod';
import { channelIdSchema } from '../contract/ids.js';
import { channelStatuses } from '../store/channels/record.js';
import { expecting, flag, integer, moment, text } from '../contract/fields.js';
import { check, describeIssues } from '../contract/issues.js';
import { DELIVERY_ID, deliveryStates } from '../store/deliveries/job.js';
import { JOB_CURSOR } from '../store/jobs/jobs.js';
import { NOTICE_ID } from '../store/notices/notices.js';
import { NotifyError, reasonSchema } from '../base/errors.js';
import { MOST_TENANT_CONCURRENCY } from '../base/settings.js';

const LIMIT_FORM = 'a whole number from 1 to 500';
const limit = integer(LIMIT_FORM)
  .refine((count) => count >= 1 && count <= 500, expecting(LIMIT_FORM))
  .default(50);

const CURSOR_FORM = expecting('the next_cursor of an earlier page');
const cursor = (pattern: RegExp): z.ZodOptional<z.ZodString> =>
  z.string(CURSOR_FORM).regex(pattern, CURSOR_FORM).optional();

function oneOf<const Names extends readonly string[]>(
  names: Names,
): z.ZodOptional<z.ZodType<Names[number], Names[number]>> {
  return z.literal(names, expecting(`one of ${names.join(', ')}`)).optional();
}

// A time in whole seconds, as deliveries are listed with, includes all of that second.
const acceptedBetween = { since: moment().optional(), until: moment(999).optional() };

export const pageQuerySchema = z.strictObject({ cursor: cursor(/^\d{1,17}$/), limit });

export const incidentQuerySchema = z.strictObject({
  untold: flag.optional().describe('Only those whose alert is due and has reached no channel.'),
  ...pageQuerySchema.shape,
});

export const jobQuerySchema = z.strictObject({
  name: text.transform((name) => name.trim()).optional(),
  cursor: cursor(JOB_CURSOR),
  limit,
});

export const channelQuerySchema = z.strictObject({
  status: oneOf(channelStatuses),
  name: jobQuerySchema.shape.name,
  ...pageQuerySchema.shape,
});

// The cursor of an empty feed is null, and can be passed back like any other.
export const noticeQuerySchema = z.strictObject({ after: cursor(NOTICE_ID).nullable(), limit });

export const deliveryQuerySchema = z.strictObject({
  channel: channelIdSchema.optional(),
  job: integer().optional(),
  event: text.optional(),
  state: oneOf(deliveryStates),
  ...acceptedBetween,
  cursor: cursor(DELIVERY_ID),
  limit,
});

export const tenantQuerySchema = z.strictObject({
  sort: oneOf(['newest', 'backlog', 'bytes']),
  ...pageQuerySchema.shape,
});

const CONCURRENCY_FORM = `a whole number from 1 to ${MOST_TENANT_CONCURRENCY}, or null for the setting`;

export const tenantFieldsSchema = z.strictObject({
  concurrency: integer(CONCURRENCY_FORM)
    .refine((count) => count >= 1 && count <= MOST_TENANT_CONCURRENCY, expecting(CONCURRENCY_FORM))
    .nullish(),
});

const option = z.boolean(expecting('true or false')).default(false);

export const replayOptionsSchema = z.strictObject({
  dry_run: option.describe('Changes nothing, and gives the warning that a replay would.'),
  as_of: moment(999)
    .optional()
    .describe(
      'When it was seen, such as its finished_at. If it was replayed since, the error is state_changed.',
    ),
  unless_misleading: option.describe('In place of a warning, the error would_mislead.'),
});

export const replayFilterSchema = z.strictObject({
  channel: channelIdSchema.optional(),
  job: integer().optional(),
  reason: oneOf(reasonSchema.shape.code.options),
  ...acceptedBetween,
  as_of: moment(999)
    .optional()
    .describe('When they were counted. What has failed or been accepted since is left alone.'),
  dry_run: option,
});

export type ChannelQuery = z.input<typeof channelQuerySchema>;
export type DeliveryQuery = z.input<typeof deliveryQuerySchema>;
export type IncidentQuery = z.input<typeof incidentQuerySchema>;
export type JobId = number | string;
export type JobQuery = z.input<typeof jobQuerySchema>;
export type NoticeQuery = z.input<typeof noticeQuerySchema>;
export type TenantQuery = z.input<typeof tenantQuerySchema>;
export type TenantFields = z.input<typeof tenantFieldsSchema>;
export type ReplayOptions = z.input<typeof replayOptionsSchema>;
export type ReplayFilter = z.input<typeof replayFilterSchema>;

export function parseRequest<Output>(schema: z.ZodType<Output>, input: unknown, name?: string): Output {
  const { data, error } = check(schema, input);
  if (error)
    throw new NotifyError('invalid_request', describeIssues(error, name === undefined ? [] : [name]));
  return data;
}

export const parseJobId = (id: JobId): number => parseRequest(integer(), id, 'job');

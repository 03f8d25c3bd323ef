import { z } from 'zod';
import { expecting, integer, moment } from '../contract/fields.js';
import { storedIdSchema } from '../providers/credentials.js';
import { channelSlot, messageTenant, traceparent } from './schemas.js';

export const LONGEST_MUTE_DAYS = 30;

const common = { tenant: messageTenant, traceparent };
const job = z.object({ id: integer() }, expecting('an object with the id, such as {"id": 7}'));

/** Nothing in an action only describes: a mute whose `job` is misspelt would cover its whole tenant. */
export const actionSchema = z.discriminatedUnion(
  'action',
  [
    z.strictObject({ ...common, action: z.literal('close'), job }),
    z.strictObject({
      ...common,
      action: z.literal('mute'),
      job: job.optional().describe('Left out, the mute covers the tenant.'),
      until: moment().nullable().describe(`At most ${LONGEST_MUTE_DAYS} days ahead. null ends the mute.`),
    }),
    z.strictObject({ ...common, action: z.literal('put_channel'), channel: channelSlot }),
    z.strictObject({ ...common, action: z.literal('delete_channel'), channel: storedIdSchema }),
  ],
  expecting('one of close, mute, put_channel, delete_channel'),
);

export type Action =
  /** `nextFailure` names the failure of its job that follows it in its batch. */
  | { name: 'close'; nextFailure?: string | undefined }
  /** In Unix seconds, or 0 to end it. */
  | { name: 'mute'; endsAt: number }
  | { name: 'put_channel' | 'delete_channel' };

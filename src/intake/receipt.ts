import { z } from 'zod';
import { shownTenant } from '../contract/ids.js';
import { reasonSchema } from '../base/errors.js';

export const receiptSchema = z.object({
  tenant: shownTenant,
  event_id: z.string().nullable(),
  channel_id: z.string().nullable(),
  delivery_id: z.string().nullable(),
  status: z
    .enum(['queued', 'duplicate', 'rejected', 'amended'])
    .describe('amended: the message was accepted without the parts that reason names.'),
  reason: reasonSchema.optional(),
  index: z.int().optional().describe("A malformed or amended message's position in its array, from 0."),
});

/** What became of one event for one channel, or of a message that could not be read whole. */
export type Receipt = z.infer<typeof receiptSchema>;

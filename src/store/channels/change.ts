import { z } from 'zod';
import type { DestinationPolicy } from '../../egress/policy.js';
import { defineScript } from '../../redis/script.js';
import { parseDefinition, type BadChannel, type Definition } from './definition.js';
import { sealedChannelSchema, type OpenChannel, type SealedChannel } from './opener.js';

export const getSealed = defineScript<{ id: string }, SealedChannel | null>(
  'store/channels/get-sealed',
  sealedChannelSchema.nullable(),
);

const changesSchema = z.record(z.string(), z.unknown());

/** The channel's definition with these fields replaced. Every optional field reads `null` as none. */
export function withChanges(
  id: string,
  { type, sender }: OpenChannel,
  changes: unknown,
  policy: DestinationPolicy,
): Definition | BadChannel {
  const refuse = (message: string): BadChannel => ({ id, refusal: { code: 'invalid_channel', message } });
  const given = changesSchema.safeParse(changes).data;
  if (given === undefined) return refuse('Send an object with the fields to change.');
  const fields = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
  // Or one type's credentials would be sent to another's service.
  if (typeof fields.type === 'string' && fields.type.trim().toLowerCase() !== type)
    return refuse('type: cannot be changed; store a whole definition instead.');
  const changed = parseDefinition({ id, type, ...sender.settings, ...fields }, policy);
  return 'refusal' in changed || changed.id === id ? changed : refuse('id: cannot be changed; leave it out.');
}

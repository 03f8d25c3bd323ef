import { z } from 'zod';
import { problemOfNewId } from '../../contract/ids.js';
import type { Reason } from '../../base/errors.js';
import { nameIn, type Scope } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import type { DestinationPolicy } from '../../egress/policy.js';
import { defineScript } from '../../redis/script.js';
import { parseDefinition, type BadChannel, type Definition } from './definition.js';
import { identityOf } from './details.js';
import { sealedChannelSchema, type OpenChannel, type SealedChannel } from './opener.js';

export const getSealed = defineScript<{ id: string }, SealedChannel | null>(
  'store/channels/get-sealed',
  sealedChannelSchema.nullable(),
);

/** Refuses an id that no further channel may take, unless this channel has it already. */
export async function refusalOfNewId(store: Store, tenant: Scope, id: string): Promise<Reason | undefined> {
  const problem = problemOfNewId(id);
  if (problem === undefined || (await getSealed(store, { id: nameIn(tenant, id) })) !== null)
    return undefined;
  return { code: 'invalid_channel', message: `id: ${problem}.` };
}

const changesSchema = z.record(z.string(), z.unknown());

/** The channel's definition with these fields replaced. Every optional field reads `null` as none. */
export function withChanges(
  id: string,
  { type, sender, name, fallback }: OpenChannel,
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
  const changed = parseDefinition({ id, type, ...fields }, policy, [], [], {
    ...sender.settings,
    name,
    fallback,
  });
  return 'refusal' in changed || changed.id === id ? changed : refuse('id: cannot be changed; leave it out.');
}

/** Whether they differ at most in their names and details. */
export function isSame(...pair: [OpenChannel, Definition]): boolean {
  const [before, after] = pair.map(({ type, sender, fallback }) =>
    identityOf({ type, settings: sender.settings, fallback }),
  );
  return before === after;
}

import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { createMask, type Mask } from '../../providers/mask.js';
import { providers, type Sender } from '../../providers/registry.js';
import { NotifyError, RecurringError } from '../../base/errors.js';
import { jsonText } from '../../redis/script.js';
import { readSettings } from './details.js';
import type { Keyring } from './keyring.js';
import { openFieldsOf, type OpenFields } from './record.js';

const MOST_OPEN_CHANNELS = 2000;

export const sealedChannelSchema = z.object({
  id: z.string(),
  revision: z.string(),
  sealed: z.string(),
  learned: z.string().optional(),
  name: z.string().optional(),
});

export type SealedChannel = z.infer<typeof sealedChannelSchema>;

export interface OpenChannel {
  id: string;
  revision: string;
  type: string;
  sender: Sender;
  /** What its owner calls it: users' text, on one line. */
  name: string | undefined;
  fallback: string | undefined;
  mask: Mask;
  /** The channel as it would be with more fields learned from its provider. */
  changed(changes: object): { learned: object; sender: Sender };
}

const fieldsSchema = z.record(z.string(), z.unknown());
export const plainSchema = jsonText(
  z.object({ type: z.string(), settings: fieldsSchema, fallback: z.string().optional() }),
);
const learnedSchema = jsonText(fieldsSchema);

function senderOf(type: string, settings: object): Sender {
  const schema = providers.get(type);
  // This process may not know a time zone that the one that stored it did.
  const parsed = schema && readSettings(schema, settings).sender;
  if (parsed?.success) return parsed.data;
  const isNewer = parsed?.error.issues.every(({ code }) => code === 'unrecognized_keys') ?? true;
  if (!isNewer) throw new RecurringError("The channel's stored settings are not valid. Store it again");
  throw new NotifyError('unavailable', `A newer release stored this ${type} channel. Upgrade this worker.`);
}

/** Throws a `NotifyError` if a process with another key or a newer release could open it. */
export function openChannel(keyring: Keyring, channel: SealedChannel): OpenChannel {
  const { id, revision, sealed, name, learned = '{}' } = channel;
  const { type, settings, fallback } = plainSchema.parse(keyring.open(id, sealed));
  const changed: OpenChannel['changed'] = (changes) => {
    const all = { ...learnedSchema.parse(learned), ...changes };
    return { learned: all, sender: senderOf(type, { ...settings, ...all }) };
  };
  const { sender } = changed({});
  return { id, revision, type, sender, name, fallback, mask: createMask(sender.describe()), changed };
}

/** Nothing if this process cannot open the channel, or does not know its type. */
export function tryToOpen(keyring: Keyring, channel: SealedChannel): OpenChannel | undefined {
  try {
    return openChannel(keyring, channel);
  } catch {
    return undefined;
  }
}

export function deriveFields(keyring: Keyring, channel: SealedChannel): OpenFields | undefined {
  const opened = tryToOpen(keyring, channel);
  return opened && openFieldsOf(keyring, opened.sender);
}

/** Opens sealed channels, and keeps each open for as long as it stands. A new name or detail is no new revision. */
export function createOpener(keyring: Keyring): (channel: SealedChannel) => OpenChannel {
  const opened = new LRUCache<string, { sealed: string; channel: OpenChannel }>({ max: MOST_OPEN_CHANNELS });
  return (stored) => {
    const { id, revision, sealed, name } = stored;
    const known = opened.get(id);
    if (known?.sealed === sealed && known.channel.revision === revision && known.channel.name === name)
      return known.channel;
    const channel = openChannel(keyring, stored);
    opened.set(id, { sealed, channel });
    return channel;
  };
}

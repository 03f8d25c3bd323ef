import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { createMask, type Mask } from '../providers/mask.js';
import { providers, type Destination } from '../providers/registry.js';
import { jsonText } from '../runtime/script.js';
import type { Keyring } from './keyring.js';

const MOST_OPEN_CHANNELS = 2000;

export interface SealedChannel {
  id: string;
  revision: string;
  sealed: string;
  learned?: string | undefined;
}

export interface OpenChannel {
  id: string;
  revision: string;
  type: string;
  destination: Destination;
  mask: Mask;
  /** The channel as it would be with more fields learned from its provider. */
  changed(changes: object): { learned: object; destination: Destination };
}

const fieldsSchema = z.record(z.string(), z.unknown());
const plainSchema = jsonText(z.object({ type: z.string(), settings: fieldsSchema }));
const learnedSchema = jsonText(fieldsSchema);

function open(keyring: Keyring, { id, revision, sealed, learned = '{}' }: SealedChannel): OpenChannel {
  const { type, settings } = plainSchema.parse(keyring.open(id, sealed));
  const schema = providers.get(type);
  if (schema === undefined) throw new Error(`This release does not know the channel type ${type}.`);
  const changed: OpenChannel['changed'] = (changes) => {
    const all = { ...learnedSchema.parse(learned), ...changes };
    return { learned: all, destination: schema.parse({ ...settings, ...all }) };
  };
  const { destination } = changed({});
  return { id, revision, type, destination, mask: createMask(destination.describe()), changed };
}

/** Opens sealed channels, and keeps each open for as long as its revision stands. */
export function createOpener(keyring: Keyring): (channel: SealedChannel) => OpenChannel {
  const opened = new LRUCache<string, OpenChannel>({ max: MOST_OPEN_CHANNELS });
  return (sealed) => {
    let channel = opened.get(sealed.id);
    if (channel?.revision !== sealed.revision) {
      channel = open(keyring, sealed);
      opened.set(sealed.id, channel);
    }
    return channel;
  };
}

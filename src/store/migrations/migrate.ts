import { z } from 'zod';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';
import type { Keyring } from '../channels/keyring.js';
import { deriveFields, sealedChannelSchema } from '../channels/opener.js';
import { FORMAT, progressSchema, readFormat, type Progress } from './format.js';

/** Does a bounded part of a step and records how far it came, both in one script. It does nothing if `at` is past. */
type Part = (store: Store, at: Progress & { isLast: boolean }, keyring: Keyring) => Promise<Progress>;

const script = (name: string): Part => {
  const run = defineScript<object, Progress>(`store/migrations/${name}`, progressSchema);
  return (store, at) => run(store, at);
};

const readChannels = defineScript<
  { cursor: string },
  (z.infer<typeof sealedChannelSchema> & { paceKey: string })[]
>('store/migrations/3-read-channels', luaList(sealedChannelSchema.extend({ paceKey: z.string() })));
const writeChannels = defineScript<object, Progress>('store/migrations/3-channels', progressSchema);

/**
 * Format 1 named a destination by a plain hash, from which a guessed URL can be confirmed, and format 2 left a webhook's
 * credentials out of the name. A channel that cannot be opened keeps its name, under the key.
 */
const renameDestinations: Part = async (store, at, keyring) => {
  const channels = (await readChannels(store, at)).map((channel) => ({
    id: channel.id,
    revision: channel.revision,
    ...(deriveFields(keyring, channel) ?? { paceKey: keyring.paceKey(channel.paceKey) }),
  }));
  return writeChannels(store, { ...at, channels });
};

/**
 * By format, the steps that lead to it from the one before. Releases up to format 2 stored no number, and could run
 * side by side, so all that they left is taken for format 1.
 */
export const MIGRATIONS: Readonly<Record<number, Readonly<Record<string, Part>>>> = {
  2: {
    'list open incidents': script('2-list-incidents'),
    'complete incidents': script('2-complete-incidents'),
  },
  3: {
    'end digests': script('3-digests'),
    'reset the counts of tenants': script('3-tenants'),
    'line up deliveries': script('3-deliveries'),
    'sort the history by holder': script('3-history'),
    'rename destinations': renameDestinations,
    'record what was told': script('3-incidents'),
    'remove the gate': script('3-remove-gate'),
  },
};

type Result = 'migrated' | 'waiting' | 'lacksKey' | 'later';

/**
 * Brings Redis to the current format, unless it is `waiting` for workers of an earlier release to stop or `signal`
 * says to. Any number of workers may do so at once, and each goes on where the last one was.
 */
export async function migrate(
  given: Store,
  keyring: Keyring,
  signal: AbortSignal,
  onStep: (name: string) => void,
): Promise<Result> {
  const store = { ...given, format: undefined, mayOverfill: true };
  const { keyIds } = await readFormat(store);
  if (keyIds.length > 0 && !keyIds.some((id) => keyring.ids.includes(id))) return 'lacksKey';
  let at = await readFormat(store, true);
  let latest: string | undefined;
  while (at.format !== undefined && at.format < FORMAT && !signal.aborted) {
    const steps = Object.entries(MIGRATIONS[at.format + 1] ?? {});
    const [name, part] = steps[at.step] ?? [];
    if (name === undefined || part === undefined)
      throw new Error(`There is no step ${at.step} from format ${at.format}.`);
    if (name !== latest) onStep((latest = name));
    at = await part(store, { ...at, isLast: at.step === steps.length - 1 }, keyring);
  }
  return at.format === FORMAT ? 'migrated' : (at.format ?? 0) > FORMAT ? 'later' : 'waiting';
}

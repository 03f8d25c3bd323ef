import { z } from 'zod';
import type { Sender } from '../../providers/registry.js';
import { batchResultsSchema, valueOf, type BatchResult } from '../../redis/batch.js';
import { NotifyError, reasonSchema } from '../../base/errors.js';
import { nameIn, type Scope } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import { sendInTurn, stretchesOf } from '../../redis/overlap.js';
import { defineScript, luaList } from '../../redis/script.js';
import type { Definition } from './definition.js';
import { detailsOf, identityOf } from './details.js';
import type { Keyring } from './keyring.js';
import { searchedName } from './name.js';
import type { SealedChannel } from './opener.js';
import { openFieldsOf, type OpenFields } from './record.js';

const DEFINITIONS_PER_CALL = 50;
const FINGERPRINTS_PER_CALL = 125;
const CHANNEL_OVERHEAD_BYTES = 1400;

const obstacleSchema = z.union([z.enum(['erased', 'changed']), reasonSchema]).optional();
type Obstacle = NonNullable<z.infer<typeof obstacleSchema>>;

export interface DatedDefinition extends Definition {
  tenant?: Scope;
  /** When its message was enqueued, if that was not just now. */
  enqueuedAt?: number | undefined;
  /** Of the text that it was read from. `recognise` finds it until the channel is next written. */
  fingerprint?: string | undefined;
  /** The stored channel that it was made from. `isSame`: but for its name and details, with what was learned of it. */
  madeFrom?: SealedChannel & { isSame: boolean };
}

interface SealedDefinition extends OpenFields {
  enqueuedAt: number | undefined;
  madeFrom: DatedDefinition['madeFrom'];
  fingerprint: string | undefined;
  id: string;
  type: string;
  name: string | undefined;
  foldedName: string | undefined;
  fallback: string | undefined;
  sealed: string;
  digests: string[];
  details: string[] | undefined;
  isSigned: boolean;
}

const putScript = defineScript<{ keyIds: string[]; definitions: SealedDefinition[] }, BatchResult[] | null>(
  'store/channels/put',
  batchResultsSchema.nullable(),
);

function seal(keyring: Keyring, definition: DatedDefinition): SealedDefinition {
  const { type, sender, name, fallback, enqueuedAt, madeFrom, fingerprint } = definition;
  const id = nameIn(definition.tenant, definition.id);
  const plain = { type, settings: sender.settings, fallback };
  const details = detailsOf(plain);
  return {
    id,
    type,
    name,
    foldedName: name && searchedName(name),
    fallback,
    enqueuedAt,
    madeFrom,
    fingerprint,
    sealed: keyring.seal(id, JSON.stringify(plain)),
    digests: keyring.digests(id, identityOf(plain)),
    details: details === undefined ? undefined : keyring.digests(id, details),
    isSigned: sender.describe().isSigned,
    ...openFieldsOf(keyring, sender),
  };
}

/**
 * Stores definitions, the latest of each id. One with `enqueuedAt` is skipped where its channel has been
 * written or deleted since. The same definition again changes nothing but its date. One that meets a damaged
 * record stops no other: its `RecurringError` is thrown at the end. Gives, by name, what stood in the way
 * of any other. `makeRoom` is awaited before each stretch, with the bytes that it may take.
 */
export async function putChannels(
  store: Store,
  keyring: Keyring,
  definitions: readonly DatedDefinition[],
  makeRoom?: (bytes: number) => Promise<void>,
): Promise<Map<string, Obstacle>> {
  const byDate = definitions.toSorted((left, right) => (left.enqueuedAt ?? 0) - (right.enqueuedAt ?? 0));
  const latest = [
    ...new Map(byDate.map((definition) => [nameIn(definition.tenant, definition.id), definition])).values(),
  ];
  const results = new Map<string, BatchResult | undefined>();
  const stretches = stretchesOf(latest, DEFINITIONS_PER_CALL, (stretch) =>
    stretch.map((definition) => seal(keyring, definition)),
  );
  await sendInTurn(stretches, async (sealed) => {
    await makeRoom?.(sealed.reduce((bytes, each) => bytes + each.sealed.length + CHANNEL_OVERHEAD_BYTES, 0));
    const stored = await putScript(store, {
      keyIds: keyring.ids,
      definitions: sealed,
    });
    if (stored === null) {
      throw new NotifyError(
        'wrong_key',
        'None of the keys in NOTIFY_ENCRYPTION_KEYS seals the stored channels. Add the key that the fleet uses.',
      );
    }
    sealed.forEach(({ id }, index) => results.set(id, stored[index]));
  });
  const obstacles = new Map<string, Obstacle>();
  for (const [name, result] of results) {
    const obstacle = valueOf(result, obstacleSchema);
    if (obstacle) obstacles.set(name, obstacle);
  }
  return obstacles;
}

const recogniseScript = defineScript<object, boolean[]>('store/channels/recognise', luaList(z.boolean()));

/**
 * Gives the names of the channels that were stored with the fingerprints that these have. Each then counts as having
 * been stored again.
 */
export async function recognise<Channel extends Pick<DatedDefinition, 'id' | 'enqueuedAt'>>(
  store: Store,
  channels: readonly Channel[],
  fingerprintOf: (channel: Channel) => string,
): Promise<Set<string>> {
  const known = new Set<string>();
  // Lua reads three lists much faster than a list of objects.
  const stretches = stretchesOf(channels, FINGERPRINTS_PER_CALL, (stretch) => ({
    ids: stretch.map(({ id }) => id),
    fingerprints: stretch.map(fingerprintOf),
    dates: stretch.map(({ enqueuedAt }) => enqueuedAt ?? false),
  }));
  await sendInTurn(stretches, async (stretch) => {
    const isKnown = await recogniseScript(store, stretch);
    for (const [index, id] of stretch.ids.entries()) if (isKnown[index]) known.add(id);
  });
  return known;
}

/** Says whether the channel was stored. With `enqueuedAt`, it is skipped if the channel has been written since. */
export const deleteChannel = defineScript<{ id: string; enqueuedAt?: number | undefined }, boolean>(
  'store/channels/delete',
  z.boolean(),
);

export const switchChannel = defineScript<{ id: string; isEnabled: boolean }, boolean>(
  'store/channels/switch',
  z.boolean(),
);

const learnScript = defineScript<{ id: string; revision: string; learned: string } & OpenFields, boolean>(
  'store/channels/learn',
  z.boolean(),
);

/** Keeps what a provider said of a channel beside its definition, unless that has changed meanwhile. */
export async function learn(
  store: Store,
  keyring: Keyring,
  { id, revision }: { id: string; revision: string },
  { learned, sender }: { learned: object; sender: Sender },
): Promise<void> {
  await learnScript(store, {
    id,
    revision,
    learned: JSON.stringify(learned),
    ...openFieldsOf(keyring, sender),
  });
}

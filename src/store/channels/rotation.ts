import { z } from 'zod';
import { describeName } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';
import { identityOf } from './details.js';
import type { Keyring } from './keyring.js';
import { deriveFields, plainSchema, sealedChannelSchema, tryToOpen, type SealedChannel } from './opener.js';
import { countChannelsByKey } from './reads.js';
import type { OpenFields } from './record.js';

export interface Rotation {
  /** Channels sealed again with the first key. */
  resealed: number;
  /** Channels that none of the keys opens, which were left as they are. */
  unreadable: string[];
  /** Channels that other keys than the first still seal. The old keys can go once this is 0. */
  remaining: number;
}

interface Rekeyed extends Partial<OpenFields> {
  id: string;
  revision: string;
  previous: string;
  sealed: string;
  digest: string | undefined;
}

const storedSchema = sealedChannelSchema.extend({ former: luaList(z.string()) });
type Stored = z.infer<typeof storedSchema>;

const readSealed = defineScript<{ after: string }, { channels: Stored[]; reached?: string | undefined }>(
  'store/channels/read-sealed',
  z.object({ channels: luaList(storedSchema), reached: z.string().optional() }),
);

const rekey = defineScript<{ channels: Rekeyed[]; former: object[] }, number>(
  'store/channels/rekey',
  z.number(),
);

/** Seals every stored channel again with the first key. Safe while workers run, and safe to repeat. */
export async function rotateKeys(store: Store, keyring: Keyring): Promise<Rotation> {
  const [firstKeyId = ''] = keyring.ids;
  const unreadable = new Set<string>();
  let resealed = 0;

  function reseal(channel: SealedChannel): Rekeyed[] {
    const { id, sealed } = channel;
    let plain: string;
    try {
      plain = keyring.open(id, sealed);
    } catch {
      unreadable.add(describeName(id));
      return [];
    }
    if (sealed.startsWith(`${firstKeyId}.`)) return [];
    const [digest] = keyring.digests(id, identityOf(plainSchema.parse(plain)));
    const again = { sealed: keyring.seal(id, plain), digest };
    return [
      { id, revision: channel.revision, previous: sealed, ...again, ...deriveFields(keyring, channel) },
    ];
  }

  const resealFormer = ({ id, revision, former }: Stored): object[] =>
    former
      .filter(
        (sealed) => !sealed.startsWith(`${firstKeyId}.`) && tryToOpen(keyring, { id, revision, sealed }),
      )
      .map((previous) => ({ id, previous, sealed: keyring.seal(id, keyring.open(id, previous)) }));

  let after: string | undefined = '0';
  while (after !== undefined) {
    const { channels, reached } = await readSealed(store, { after });
    const changes = channels.flatMap(reseal);
    const count = await rekey(store, { channels: changes, former: channels.flatMap(resealFormer) });
    resealed += count;
    // One that was written meanwhile may have kept what was read as a former definition.
    if (count === changes.length) after = reached;
  }
  const others = Object.entries(await countChannelsByKey(store)).filter(([keyId]) => keyId !== firstKeyId);
  return {
    resealed,
    unreadable: [...unreadable],
    remaining: others.reduce((sum, [, count]) => sum + count, 0),
  };
}

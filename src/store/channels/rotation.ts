import { z } from 'zod';
import { describeName } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';
import type { Keyring } from './keyring.js';
import { openChannel, sealedChannelSchema, type SealedChannel } from './opener.js';
import { countChannelsByKey } from './reads.js';
import { openFieldsOf } from './record.js';

// The first release named a destination by a plain hash, of this length, from which a guessed URL can be confirmed.
const PLAIN_PACE_KEY_LENGTH = 16;

export interface Rotation {
  /** Channels sealed again with the first key. */
  resealed: number;
  /** Channels that none of the keys opens, which were left as they are. */
  unreadable: string[];
  /** Channels that other keys than the first still seal. The old keys can go once this is 0. */
  remaining: number;
}

interface Rekeyed {
  id: string;
  revision: string;
  previous: string;
  paceKey?: string;
  senderKey?: string | undefined;
  resealed?: { sealed: string; digest: string | undefined };
}

const readSealed = defineScript<
  { after: string; withPaceKeyLength?: number },
  { channels: SealedChannel[]; reached?: string | undefined }
>(
  'store/channels/read-sealed',
  z.object({ channels: luaList(sealedChannelSchema), reached: z.string().optional() }),
);

const rekey = defineScript<{ channels: Rekeyed[] }, number>('store/channels/rekey', z.number());

/** It has no pace key if this process cannot open the channel, or does not know its type. */
function withNewPaceKey(keyring: Keyring, channel: SealedChannel): Rekeyed {
  const unchanged = { id: channel.id, revision: channel.revision, previous: channel.sealed };
  try {
    const { paceKey, senderKey } = openFieldsOf(keyring, openChannel(keyring, channel).sender);
    return { ...unchanged, paceKey, senderKey };
  } catch {
    return unchanged;
  }
}

/** Seals every stored channel again with the first key. Safe while workers run, and safe to repeat. */
export async function rotateKeys(store: Store, keyring: Keyring): Promise<Rotation> {
  const [firstKeyId = ''] = keyring.ids;
  const unreadable: string[] = [];
  let resealed = 0;

  function reseal(channel: SealedChannel): Rekeyed[] {
    const { id, sealed } = channel;
    let plain: string;
    try {
      plain = keyring.open(id, sealed);
    } catch {
      unreadable.push(describeName(id));
      return [];
    }
    if (sealed.startsWith(`${firstKeyId}.`)) return [];
    const again = { sealed: keyring.seal(id, plain), digest: keyring.digests(id, plain)[0] };
    return [{ ...withNewPaceKey(keyring, channel), resealed: again }];
  }

  let after: string | undefined = '0';
  while (after !== undefined) {
    const { channels, reached } = await readSealed(store, { after });
    resealed += await rekey(store, { channels: channels.flatMap(reseal) });
    after = reached;
  }
  const others = Object.entries(await countChannelsByKey(store)).filter(([keyId]) => keyId !== firstKeyId);
  return { resealed, unreadable, remaining: others.reduce((sum, [, count]) => sum + count, 0) };
}

/**
 * Goes round the stored channels, a stretch at each call, and replaces plain pace keys. It never ends, since a
 * scheduler may go on storing them with the first release's library. A call says whether it replaced any.
 */
export function createPaceKeyUpgrade(store: Store, keyring: Keyring): () => Promise<boolean> {
  let after = '0';
  return async () => {
    const { channels, reached } = await readSealed(store, {
      after,
      withPaceKeyLength: PLAIN_PACE_KEY_LENGTH,
    });
    after = reached ?? '0';
    const changes = channels
      .map((channel) => withNewPaceKey(keyring, channel))
      .filter(({ paceKey }) => paceKey);
    return changes.length > 0 && (await rekey(store, { channels: changes })) > 0;
  };
}

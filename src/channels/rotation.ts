import { z } from 'zod';
import { NotifyError } from '../runtime/errors.js';
import type { Store } from '../runtime/redis.js';
import { defineScript, luaList } from '../runtime/script.js';
import type { Keyring } from './keyring.js';
import { countChannelsByKey } from './reads.js';
import { keyCountLua } from './record.js';

export interface Rotation {
  /** Channels sealed again with the first key. */
  resealed: number;
  /** Channels that none of the keys opens, which were left as they are. */
  unreadable: string[];
  /** Channels that other keys than the first still seal. The old keys can go once this is 0. */
  remaining: number;
}

const readScript = defineScript<{ after: string }, { id: string; sealed: string; position: string }[]>(
  luaList(z.object({ id: z.string(), sealed: z.string(), position: z.string() })),
  `local channels = {}
  local found = call('ZRANGEBYSCORE', channelsKey('all'), '(' .. input.after, '+inf', 'WITHSCORES', 'LIMIT', 0, 200)
  for index = 1, #found, 2 do
    local id = found[index]
    table.insert(channels, { id = id, sealed = call('HGET', channelKey(id), 'sealed'), position = found[index + 1] })
  end
  return channels`,
);

interface Resealed {
  id: string;
  previous: string;
  sealed: string;
  digests: string[];
}

// A channel that was written since it was read is left alone.
const writeScript = defineScript<{ channels: Resealed[] }, number>(
  z.number(),
  `${keyCountLua}
  local count = 0
  for _, channel in ipairs(input.channels) do
    if call('HGET', channelKey(channel.id), 'sealed') == channel.previous then
      call('HSET', channelKey(channel.id), 'sealed', channel.sealed, 'digest', channel.digests[1])
      countKey(channel.sealed, 1)
      countKey(channel.previous, -1)
      count = count + 1
    end
  end
  return count`,
);

/** Seals every stored channel again with the first key. Safe while workers run, and safe to repeat. */
export async function rotateKeys(store: Store, keyring: Keyring): Promise<Rotation> {
  const [firstKeyId = ''] = keyring.ids;
  const unreadable: string[] = [];
  let resealed = 0;

  function reseal(id: string, previous: string): Resealed[] {
    try {
      const plain = keyring.open(id, previous);
      if (previous.startsWith(`${firstKeyId}.`)) return [];
      return [{ id, previous, sealed: keyring.seal(id, plain), digests: keyring.digests(id, plain) }];
    } catch (error) {
      if (!(error instanceof NotifyError)) throw error;
      unreadable.push(id);
      return [];
    }
  }

  let after: string | undefined = '0';
  while (after !== undefined) {
    const page = await readScript(store, { after });
    resealed += await writeScript(store, { channels: page.flatMap(({ id, sealed }) => reseal(id, sealed)) });
    after = page.at(-1)?.position;
  }
  const others = Object.entries(await countChannelsByKey(store)).filter(([keyId]) => keyId !== firstKeyId);
  return { resealed, unreadable, remaining: others.reduce((sum, [, count]) => sum + count, 0) };
}

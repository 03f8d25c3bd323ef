import { z } from 'zod';
import type { Destination } from '../providers/registry.js';
import { NotifyError } from '../runtime/errors.js';
import type { Store } from '../runtime/redis.js';
import { defineScript } from '../runtime/script.js';
import type { Definition } from './definition.js';
import type { Keyring } from './keyring.js';
import { CHANNEL_FORMAT, channelLua, keyCountLua, openFieldsOf, type OpenFields } from './record.js';

// How long a delete is remembered, and so how old a message can be and still not undo it.
const TOMBSTONE_MS = 30 * 24 * 3_600_000;
const DEFINITIONS_PER_CALL = 200;

export interface DatedDefinition extends Definition {
  /** When its message was enqueued, if that was not just now. */
  enqueuedAt?: number | undefined;
}

interface SealedDefinition extends OpenFields {
  enqueuedAt: number | undefined;
  id: string;
  type: string;
  sealed: string;
  digests: string[];
  isSigned: boolean;
}

// The gate's sweep reads `channels:changed`, and lets go of whatever waits for those channels.
const putScript = defineScript<{ keyIds: string[]; definitions: SealedDefinition[] }, boolean>(
  z.boolean(),
  `${channelLua}${keyCountLua}
  local sharesKey = call('EXISTS', channelsKey('keys')) == 0
  for _, keyId in ipairs(input.keyIds) do
    sharesKey = sharesKey or call('HEXISTS', channelsKey('keys'), keyId) == 1
  end
  if not sharesKey then return false end

  local function isOutdated(stored, definedAt)
    if stored.sealed then return definedAt < tonumber(stored.definedAt) end
    return stored.deletedAt and definedAt * 1000 <= tonumber(stored.deletedAt)
  end

  local function put(definition)
    local id, key = definition.id, channelKey(definition.id)
    local stored = readFields(key, 'sealed', 'digest', 'definedAt', 'deletedAt')
    -- A producer's clock that runs ahead must not shut out later writes.
    local definedAt = math.min(definition.enqueuedAt or now, now)
    if definition.enqueuedAt and isOutdated(stored, definedAt) then return end
    call('HSET', key, 'definedAt', definedAt)
    for _, digest in ipairs(definition.digests) do
      if digest == stored.digest then return end
    end
    countKey(definition.sealed, 1)
    if stored.sealed then
      countKey(stored.sealed, -1)
      call('SADD', channelsKey('changed'), id)
    else
      local newest = tonumber(call('ZRANGE', channelsKey('all'), -1, -1, 'WITHSCORES')[2]) or 0
      call('ZADD', channelsKey('all'), math.max(microseconds, newest + 1), id)
      call('PERSIST', key)
    end
    call('HSET', key, 'format', ${CHANNEL_FORMAT}, 'type', definition.type, 'sealed', definition.sealed,
      'digest', definition.digests[1], 'revision', string.format('%x', microseconds),
      'destination', definition.destination, 'signed', definition.isSigned and 1 or 0,
      'paceKey', definition.paceKey, 'paceMs', definition.paceMs)
    call('HDEL', key, 'learned', 'succeededAt')
    forgetFailures(id)
  end

  for _, definition in ipairs(input.definitions) do put(definition) end
  return true`,
);

function seal(keyring: Keyring, { id, type, destination, enqueuedAt }: DatedDefinition): SealedDefinition {
  const plain = JSON.stringify({ type, settings: destination.settings });
  return {
    id,
    type,
    enqueuedAt,
    sealed: keyring.seal(id, plain),
    digests: keyring.digests(id, plain),
    isSigned: destination.describe().isSigned,
    ...openFieldsOf(destination),
  };
}

/**
 * Stores definitions, the latest of each id. One with `enqueuedAt` is skipped where its channel has been
 * written or deleted since. The same definition again changes nothing but its date.
 */
export async function putChannels(
  store: Store,
  keyring: Keyring,
  definitions: readonly DatedDefinition[],
): Promise<void> {
  const byDate = definitions.toSorted((left, right) => (left.enqueuedAt ?? 0) - (right.enqueuedAt ?? 0));
  const latest = [...new Map(byDate.map((definition) => [definition.id, definition])).values()];
  for (let start = 0; start < latest.length; start += DEFINITIONS_PER_CALL) {
    const sealed = latest
      .slice(start, start + DEFINITIONS_PER_CALL)
      .map((definition) => seal(keyring, definition));
    if (!(await putScript(store, { keyIds: keyring.ids, definitions: sealed }))) {
      throw new NotifyError(
        'wrong_key',
        'None of the keys in NOTIFY_ENCRYPTION_KEYS seals the stored channels. Add the key that the fleet uses.',
      );
    }
  }
}

/** Leaves a tombstone even where there was no channel, as its definition may still be in the inbox. */
export const deleteChannel = defineScript<{ id: string }, boolean>(
  z.boolean(),
  `${keyCountLua}
  local key = channelKey(input.id)
  local stored = readFields(key, 'sealed', 'status')
  call('DEL', key)
  call('HSET', key, 'format', ${CHANNEL_FORMAT}, 'deletedAt', microseconds)
  call('PEXPIRE', key, ${TOMBSTONE_MS})
  if not stored.sealed then return false end
  countKey(stored.sealed, -1)
  call('ZREM', channelsKey('all'), input.id)
  call('ZREM', channelsKey(stored.status), input.id)
  call('SADD', channelsKey('changed'), input.id)
  return true`,
);

export const switchChannel = defineScript<{ id: string; isEnabled: boolean }, boolean>(
  z.boolean(),
  `${channelLua}
  local channel = readChannel(input.id)
  if not channel.sealed then return false end
  if not input.isEnabled then
    call('HSET', channelKey(input.id), 'disabled', 1)
    call('SADD', channelsKey('changed'), input.id)
    updateStatus(input.id)
  elseif channel.disabled then
    call('HDEL', channelKey(input.id), 'disabled')
    forgetFailures(input.id)
  end
  return true`,
);

const learnScript = defineScript<{ id: string; revision: string; learned: string } & OpenFields, boolean>(
  z.boolean(),
  `if call('HGET', channelKey(input.id), 'revision') ~= input.revision then return false end
  call('HSET', channelKey(input.id), 'learned', input.learned, 'revision', string.format('%x', microseconds),
    'destination', input.destination, 'paceKey', input.paceKey, 'paceMs', input.paceMs)
  return true`,
);

/** Keeps what a provider said of a channel beside its definition, unless that has changed meanwhile. */
export async function learn(
  store: Store,
  channel: { id: string; revision: string },
  { learned, destination }: { learned: object; destination: Destination },
): Promise<void> {
  const { id, revision } = channel;
  await learnScript(store, { id, revision, learned: JSON.stringify(learned), ...openFieldsOf(destination) });
}

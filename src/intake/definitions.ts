import { isDots } from '../contract/ids.js';
import { refusalOfNewId } from '../store/channels/change.js';
import type { Keyring } from '../store/channels/keyring.js';
import { deleteChannel, putChannels, recognise, type DatedDefinition } from '../store/channels/writes.js';
import { nameIn } from '../base/names.js';
import type { Settings } from '../base/settings.js';
import { readVersion } from '../base/version.js';
import type { Store } from '../redis/connection.js';
import type { HeadroomCheck } from './headroom.js';
import type { NamedChannel } from './given-definition.js';
import type { ReadMessage } from './read-call.js';

export interface ChannelParts {
  store: Store;
  keyring: Keyring;
  settings: Settings;
}

/** A message defines a channel, or else deletes it. */
interface Mention {
  name: string;
  channel: NamedChannel;
  message: ReadMessage;
}

function mentionsIn(messages: readonly ReadMessage[]): Mention[] {
  const mentions: Mention[] = [];
  for (const message of messages) {
    const { tenant, action, channels } = message.plan;
    for (const channel of channels) {
      if ('given' in channel || action?.name === 'delete_channel')
        mentions.push({ name: nameIn(tenant, channel.id ?? ''), channel, message });
    }
  }
  return mentions;
}

/**
 * The result leaves each channel as the last of the messages does, and adds to their plans what is wrong with their
 * definitions. Most have come before, with their job's last report, and those are neither read nor sealed again.
 */
export function createChannelWriter(
  { store, keyring, settings }: ChannelParts,
  checkHeadroom: HeadroomCheck,
): (messages: readonly ReadMessage[]) => Promise<void> {
  // Another release or policy may read the same text otherwise, and other keys may not open what was stored.
  const reader = JSON.stringify([
    readVersion(),
    keyring.ids,
    settings.ownHosts,
    settings.blocked,
    settings.allowedNetworks,
  ]);
  const fingerprintOf = (name: string, given: string): string =>
    keyring.fingerprint(`${reader}${name}\n${given}`);

  /** The channels that are stored as every mention of them has it. */
  function findUnchanged(mentions: readonly Mention[]): Promise<Set<string>> {
    const [byName, mixed] = [
      new Map<string, { id: string; given: string; enqueuedAt: number | undefined }>(),
      new Set<string>(),
    ];
    for (const { name, channel, message } of mentions) {
      const earlier = byName.get(name);
      if ('given' in channel && channel.given === (earlier ?? channel).given) {
        const enqueuedAt = message.enqueuedAt && Math.max(message.enqueuedAt, earlier?.enqueuedAt ?? 0);
        byName.set(name, { id: name, given: channel.given, enqueuedAt });
      } else mixed.add(name);
    }
    for (const name of mixed) byName.delete(name);
    return recognise(store, [...byName.values()], ({ id, given }) => fingerprintOf(id, given));
  }

  return async (messages) => {
    const mentions = mentionsIn(messages);
    const unchanged = await findUnchanged(mentions);
    const [definitions, deleted] = [new Array<DatedDefinition>(), new Map<string, number | undefined>()];
    for (const { name, channel, message } of mentions) {
      if (unchanged.has(name)) continue;
      const { plan, enqueuedAt } = message;
      if (!('given' in channel)) {
        deleted.set(name, enqueuedAt);
        continue;
      }
      const read = channel.read();
      if (read === undefined) continue;
      // Only Redis knows whether such an id is new. Any other can be delivered to, and so is no reason to stop an alert.
      const refusal = isDots(channel.id) && (await refusalOfNewId(store, plan.tenant, channel.id));
      if (refusal) {
        Object.assign(channel, { refusal });
        continue;
      }
      // Its sender is to hear each time of what was left out.
      const fingerprint = read.isWhole ? fingerprintOf(name, channel.given) : undefined;
      definitions.push({ ...read.definition, tenant: plan.tenant, enqueuedAt, fingerprint });
      deleted.delete(name);
    }
    await Promise.all([...deleted].map(([id, enqueuedAt]) => deleteChannel(store, { id, enqueuedAt })));
    const kept = definitions.filter(({ tenant, id }) => !deleted.has(nameIn(tenant, id)));
    const obstacles = await putChannels(store, keyring, kept, checkHeadroom);
    for (const { plan } of obstacles.size > 0 ? messages : []) {
      for (const channel of plan.channels) {
        const refusal = obstacles.get(nameIn(plan.tenant, channel.id ?? ''));
        if (typeof refusal === 'object') Object.assign(channel, { refusal });
      }
    }
  };
}

import { RecurringError } from '../base/errors.js';
import type { Settings } from '../base/settings.js';
import { createMask, secretsOfLink } from '../providers/mask.js';
import type { Origin } from '../providers/provider.js';
import type { Keyring } from '../store/channels/keyring.js';
import type { OpenChannel } from '../store/channels/opener.js';
import type { DeliveryData } from '../store/deliveries/job.js';

function openLink(keyring: Keyring, { event, sealedLink }: DeliveryData): string | undefined {
  try {
    return sealedLink && keyring.open(event.id, sealedLink);
  } catch {
    // Rotation does not seal it again, so a replay would wait for ever for a key that has been retired.
    throw new RecurringError("None of this worker's keys opens its confirmation link. Send a new test");
  }
}

export function originOf(
  { settings, keyring }: { settings: Settings; keyring: Keyring },
  { name }: OpenChannel,
  data: DeliveryData,
): Origin {
  return {
    tenant: data.tenant,
    channel: data.channel,
    brand: { name: settings.brandName, url: settings.brandUrl },
    channelName: name,
    confirmUrl: openLink(keyring, data),
  };
}

/** The channel with a mask that also hides a confirmation's link, since several providers echo the message. */
export function hidingLink(channel: OpenChannel, { confirmUrl }: Origin): OpenChannel {
  if (confirmUrl === undefined) return channel;
  const description = channel.sender.describe();
  const secrets = [...description.secrets, ...secretsOfLink(confirmUrl)];
  return { ...channel, mask: createMask({ ...description, secrets }) };
}

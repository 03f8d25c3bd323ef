import type { Settings } from '../base/settings.js';
import { createMask, secretsOfLink } from '../providers/mask.js';
import type { Origin } from '../providers/provider.js';
import type { Keyring } from '../store/channels/keyring.js';
import type { OpenChannel } from '../store/channels/opener.js';
import type { DeliveryData } from '../store/deliveries/job.js';

export function originOf(
  { settings }: { settings: Settings; keyring: Keyring },
  { name }: OpenChannel,
  { tenant, channel }: DeliveryData,
): Origin {
  return { tenant, channel, channelName: name, brand: { name: settings.brandName, url: settings.brandUrl } };
}

/** The channel with a mask that also hides a confirmation's link, since several providers echo the message. */
export function hidingLink(channel: OpenChannel, { confirmUrl }: Origin): OpenChannel {
  if (confirmUrl === undefined) return channel;
  const description = channel.sender.describe();
  const secrets = [...description.secrets, ...secretsOfLink(confirmUrl)];
  return { ...channel, mask: createMask({ ...description, secrets }) };
}

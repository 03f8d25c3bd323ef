import type { Sender } from '../../providers/registry.js';
import type { Keyring } from './keyring.js';

export const channelStatuses = ['active', 'failing', 'gone', 'disabled'] as const;
export type ChannelStatus = (typeof channelStatuses)[number];

/** The fields of a stored channel that can be read without a key. */
export interface OpenFields {
  maskedDestination: string;
  paceKey: string;
  paceMs: number;
  provider: string | undefined;
  /** Channels that have the same one share their provider's rate. */
  senderKey: string | undefined;
  logsIn: boolean | undefined;
  /** Names its address, once for each key. */
  addresses: string[];
  holdsAlerts: boolean;
}

export function openFieldsOf(keyring: Keyring, sender: Sender): OpenFields {
  const { destination, intervalMs, provider, account, logsIn } = sender.pace();
  return {
    maskedDestination: sender.describe().masked,
    paceKey: keyring.paceKey(destination),
    paceMs: intervalMs,
    provider,
    senderKey: account && keyring.paceKey(account),
    logsIn,
    addresses: keyring.digests('', sender.address()),
    holdsAlerts: sender.holdsAlerts,
  };
}

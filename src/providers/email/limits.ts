import type { Settings } from '../../base/settings.js';
import { confirmationMs } from '../../egress/mail/options.js';
import type { RelayLimits } from '../provider.js';

// Enough for the whole rate while a mail takes less than 300 ms.
const MAILS_PER_SLOT = 200;

export function relayLimits({
  emailPerMinute,
  timeoutMs,
}: Pick<Settings, 'emailPerMinute' | 'timeoutMs'>): RelayLimits {
  const slots = Math.ceil(emailPerMinute / MAILS_PER_SLOT);
  return {
    slots,
    periodMs: Math.ceil((slots * 60_000) / emailPerMinute),
    partySlots: 3,
    confirmationMs: confirmationMs(timeoutMs),
    ration: { burst: 5, refillMs: 60_000, isPerDestination: true },
  };
}

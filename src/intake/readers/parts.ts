import type { Keyring } from '../../store/channels/keyring.js';
import type { DestinationPolicy } from '../../egress/policy.js';
import type { Fleet } from '../../dispatch/fleet.js';
import type { Complain } from '../../base/logger.js';
import type { Settings } from '../../base/settings.js';
import type { Tracing } from '../../base/tracing/span.js';
import type { BatchParts } from './batch.js';

/** What both of the inbox's readers work with. */
export interface InboxParts extends Fleet, BatchParts {
  settings: Settings;
  keyring: Keyring;
  policy: DestinationPolicy;
  complain: Complain;
  tracing?: Tracing | undefined;
}

export const WAITING_FOR_MENDING = 'the inbox is waiting until this is mended';
export const RETRY_AFTER_MS = 1000;
/** Short, as a killed reader stops its source until this has run out. */
export const LEASE_MS = 5000;

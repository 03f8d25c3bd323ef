import type { Keyring } from '../../store/channels/keyring.js';
import type { DestinationPolicy } from '../../egress/policy.js';
import type { Fleet } from '../../dispatch/fleet.js';
import type { Complain } from '../../base/logger.js';
import type { Settings } from '../../base/settings.js';
import type { Timings } from '../../base/timings.js';
import type { Tracing } from '../../base/tracing/span.js';
import type { BatchParts } from './batch.js';

/** What both of the inbox's readers work with. */
export interface InboxParts extends Fleet, BatchParts {
  settings: Settings;
  timings: Timings;
  keyring: Keyring;
  policy: DestinationPolicy;
  complain: Complain;
  tracing?: Tracing | undefined;
}

export const WAITING_FOR_MENDING = 'the inbox is waiting until this is mended';

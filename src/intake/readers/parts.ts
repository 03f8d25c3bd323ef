import type { Keyring } from '../../store/channels/keyring.js';
import type { Fleet } from '../../dispatch/fleet.js';
import type { Complain } from '../../base/logger.js';
import type { Queues } from '../../redis/queues/open.js';
import type { Timings } from '../../base/timings.js';
import type { Tracing } from '../../base/tracing/span.js';
import type { BatchParts } from './batch.js';
import type { EntryParts } from './entry.js';

/** What both of the inbox's readers work with. */
export interface InboxParts extends Fleet, BatchParts, EntryParts {
  queues: Queues;
  timings: Timings;
  keyring: Keyring;
  complain: Complain;
  tracing?: Tracing | undefined;
}

export const WAITING_FOR_MENDING = 'the inbox is waiting until this is mended';

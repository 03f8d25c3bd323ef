import type { Logger } from '../base/logger.js';
import type { Settings } from '../base/settings.js';

/** A worker takes no more jobs than it has sockets for, which leaves the rest to other workers. */
export function fitToCapacity(settings: Settings, capacity: number, logger: Logger): Settings {
  if (settings.concurrency <= capacity) return settings;
  logger.warn(
    { concurrency: capacity, wanted: settings.concurrency },
    'the limit on open files is too low for NOTIFY_CONCURRENCY; raise it with ulimit -n',
  );
  return { ...settings, concurrency: capacity };
}

import { pino, type DestinationStream, type Logger } from 'pino';
import { messageOf } from './errors.js';
import type { Settings } from './settings.js';

export type { Logger };

export function createLogger(level: Settings['logLevel'], destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      // Only the message: a Redis error also carries its command's arguments, a password among them.
      serializers: { error: messageOf },
    },
    destination,
  );
}

const REPEAT_AFTER_MS = 10_000;

export type Complain = (message: string, error: unknown, fields?: object) => void;

/** Logs each kind of trouble at most once in ten seconds. A full Redis raises thousands of errors a second. */
export function createComplainer(logger: Logger): Complain {
  const loggedAt = new Map<string, number>();
  return (message, error, fields) => {
    const now = performance.now();
    if (now - (loggedAt.get(message) ?? -Infinity) < REPEAT_AFTER_MS) return;
    loggedAt.set(message, now);
    logger.error({ ...fields, error }, message);
  };
}

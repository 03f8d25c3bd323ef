import { z } from 'zod';
import type { Consequences } from '../dispatch/turn.js';
import type { Shortage } from '../egress/shortage.js';
import { SHORTAGE_KEPT_MS } from '../operations/shortages.js';
import { NotifyError } from '../base/errors.js';
import type { Complain } from '../base/logger.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import { backoffMs } from './backoff.js';
import type { DeliveryMetrics } from './metrics.js';

const NOTE_EVERY_MS = 1000;
const RETRY = { backoffBaseMs: 250, backoffMaxMs: 5000 };
const DOUBLING_MS = 2000;

/** Nothing was delivered, for lack of something on our side. */
export class ShortageError extends NotifyError {
  readonly shortage: Shortage;
  readonly consequences: Consequences;
  /** The other side's words, which are for the operator's log alone. */
  readonly answer: string | undefined;

  constructor(shortage: Shortage, message: string, consequences: Consequences, answer?: string) {
    super('unavailable', message);
    this.shortage = shortage;
    this.consequences = consequences;
    this.answer = answer;
  }
}

const noteScript = defineScript<{ shortage: Shortage; pauseMs: number }, boolean>(
  'worker/note-shortage',
  z.boolean(),
);

interface ShortageParts {
  store: Store;
  metrics: DeliveryMetrics;
  complain: Complain;
}

/** Tells the log, the metrics and `doctor`. Answers how long the delivery should wait. */
export function createShortageReport(parts: ShortageParts): (error: ShortageError) => number {
  const { store, metrics, complain } = parts;
  const spells = new Map<Shortage, { startedAt: number; notedAt: number }>();

  return (error) => {
    const { shortage, answer } = error;
    const { pauseMs = 0 } = error.consequences;
    const now = performance.now();
    metrics.postponed(shortage);
    complain(`deliveries are waiting for lack of ${shortage}`, error, { answer });

    const { startedAt: earlier = now, notedAt = -Infinity } = spells.get(shortage) ?? {};
    const startedAt = now - notedAt > SHORTAGE_KEPT_MS ? now : earlier;
    if (now - notedAt > NOTE_EVERY_MS) {
      spells.set(shortage, { startedAt, notedAt: now });
      noteScript(store, { shortage, pauseMs }).catch((cause: unknown) => {
        complain('could not record a shortage', cause);
      });
    }
    // By the age of the shortage and not of the delivery, so that an old one is as prompt as a new one.
    return Math.max(pauseMs, backoffMs(RETRY, 1 + (now - startedAt) / DOUBLING_MS));
  };
}

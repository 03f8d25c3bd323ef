import { z } from 'zod';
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

  constructor(shortage: Shortage, message: string) {
    super('unavailable', message);
    this.shortage = shortage;
  }
}

const noteScript = defineScript<{ shortage: Shortage }, boolean>('worker/note-shortage', z.boolean());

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
    const { shortage } = error;
    const now = performance.now();
    metrics.postponed(shortage);
    complain(`deliveries are waiting for lack of ${shortage}`, error);

    const { startedAt: earlier = now, notedAt = -Infinity } = spells.get(shortage) ?? {};
    const startedAt = now - notedAt > SHORTAGE_KEPT_MS ? now : earlier;
    if (now - notedAt > NOTE_EVERY_MS) {
      spells.set(shortage, { startedAt, notedAt: now });
      noteScript(store, { shortage }).catch((cause: unknown) => {
        complain('could not record a shortage', cause);
      });
    }
    // By the age of the shortage and not of the delivery, so that an old one is as prompt as a new one.
    return backoffMs(RETRY, 1 + (now - startedAt) / DOUBLING_MS);
  };
}

import type { Settings } from '../base/settings.js';
import type { Claim } from '../dispatch/turn.js';
import { shortOf } from '../egress/failure.js';
import { isAboutDestination } from '../providers/blame.js';
import type { AttemptResult } from './attempt.js';
import { nextDigestLimit, type Digest } from './digest.js';
import { ShortageError } from './shortage.js';

interface Sending {
  claim: Claim;
  type: string;
  isTest: boolean;
  digest: Digest | undefined;
}

/**
 * Throws a `ShortageError` for a refusal that is about us. One that may be is taken to be, until its channel has been
 * singled out. A test send cannot wait for that, so its caller gets the answer as it is.
 */
export function throwIfAboutUs(
  { retryAfterMaxMs }: Settings,
  { claim, type, isTest, digest }: Sending,
  { outcome, record, isInvalid }: AttemptResult,
): void {
  if (!('suspicion' in outcome) || outcome.suspicion === undefined) return;
  const { shortage, extent } = outcome.suspicion;
  if (extent === 'unknown' && (claim.isSingledOut || isTest)) return;
  const { pauseMs: asked, pausesProvider } = outcome.kind === 'retry' ? outcome : {};
  const pauseMs = asked && Math.ceil(Math.min(asked, retryAfterMaxMs));
  const { message } = shortOf(shortage, `${type}, ${record.status}`).reason;
  const isRefused = outcome.kind === 'failed' && outcome.isAboutMessage === true;
  const consequences = {
    extent,
    pauseMs,
    pausesProvider,
    isInvalid,
    digestLimit: nextDigestLimit(claim.digestLimit, digest, { isDelivered: false, isRefused }),
  };
  throw new ShortageError(shortage, message, consequences, record.error?.message);
}

/** Whether a permanent failure would meet any message. A refusal that is still in doubt does not show that. */
export function condemnsDestination(claim: Claim, { outcome, record }: AttemptResult): boolean {
  if (outcome.kind !== 'failed' || (outcome.suspicion && !claim.isSingledOut)) return false;
  return !(outcome.isAboutMessage ?? !isAboutDestination(record.status));
}

import type { Claim } from '../dispatch/turn.js';
import type { Outcome } from '../providers/provider.js';
import type { Settings } from '../base/settings.js';
import { backoffMs } from './backoff.js';

interface NextStep {
  attemptsSpent: number;
  /** How long the whole destination rests. */
  pauseMs: number | undefined;
  /** Set when the delivery goes on; otherwise it has ended. */
  retryInMs?: number;
}

export function nextStep(
  settings: Settings,
  outcome: Outcome,
  claim: Pick<Claim, 'attemptsSpent' | 'dueInMs'>,
  { isTest, durationMs, isRefusedDigest }: { isTest: boolean; durationMs: number; isRefusedDigest?: boolean },
): NextStep {
  const asked = 'pauseMs' in outcome ? outcome.pauseMs : undefined;
  const pauseMs = asked === undefined ? undefined : Math.ceil(Math.min(asked, settings.retryAfterMaxMs));
  // That may be for another job's words, so it goes again with fewer, at no cost.
  if (isRefusedDigest) return { attemptsSpent: claim.attemptsSpent, pauseMs, retryInMs: 0 };
  const attemptsSpent = claim.attemptsSpent + (claim.dueInMs === undefined ? 1 : 0);
  const ended = { attemptsSpent, pauseMs };

  // A move is followed even by the last attempt, but not round in a circle.
  if (outcome.kind === 'moved')
    return attemptsSpent > settings.maxAttempts ? ended : { ...ended, retryInMs: 0 };
  if (outcome.kind !== 'retry' || isTest || attemptsSpent >= settings.maxAttempts) return ended;
  const backoff =
    claim.dueInMs === undefined ? backoffMs(settings, attemptsSpent) : claim.dueInMs - durationMs;
  return { ...ended, retryInMs: Math.max(backoff, pauseMs ?? 0, 1) };
}

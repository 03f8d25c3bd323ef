import type { Answer, Refusal } from './stand-in.js';
import { createWindow } from './window.js';

const TEN_MINUTES_MS = 600_000;

// Discord lists 401, 403 and 429, and warns apart from those that repeated 404s bring a restriction.
function isInvalid({ status, headers }: Answer): boolean {
  return status === 429 ? headers?.['x-ratelimit-scope'] !== 'shared' : [401, 403, 404].includes(status);
}

/** Cloudflare's ban of a sender that makes too many invalid requests to Discord. It outlasts any test. */
export function createBan(answer: Answer, banAt = 10_000) {
  const invalid = createWindow(TEN_MINUTES_MS);
  const hasBanned = () => invalid.most() >= banAt;
  return {
    hasBanned,
    /** In the last ten minutes. Scripted answers count, and what the ban itself turns away does not. */
    invalidRequests: (now = Date.now()) => invalid.countAt(now),
    refusal: (): Refusal | undefined => (hasBanned() ? { problem: 'banned', answer } : undefined),
    observe(given: Answer, at: number) {
      if (!hasBanned() && isInvalid(given)) invalid.add(at);
    },
  };
}

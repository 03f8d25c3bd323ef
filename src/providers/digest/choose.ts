import type { WebhookEvent } from '../../contract/event.js';
import { byPreference, withErrors, type GroupedJob } from './groups.js';
import { waitingJobs } from './jobs.js';
import { lineOf, type Line } from './line.js';
import { needsAttention } from './states.js';
import { summariseDigest, type DigestSummary, type Frame } from './summary.js';

// A few screens of a phone, however much more a provider would take.
const MOST_NEEDING_ATTENTION = 50;

function rememberingLines(timezone: string | undefined): (job: GroupedJob) => Line {
  const lines = new Map<GroupedJob, Line>();
  return (job) => {
    const line = lines.get(job) ?? lineOf(job, timezone);
    lines.set(job, line);
    return line;
  };
}

/** The first event's job, and as many others as `fits` allows. `covered` is ascending indexes into `events`. */
export function chooseDigest(
  events: readonly WebhookEvent[],
  fits: (summary: DigestSummary) => boolean,
  frame: Frame,
): { summary: DigestSummary; covered: number[] } {
  const waiting = withErrors(waitingJobs(events));
  const jobs = [...new Set([...waiting.slice(0, 1), ...byPreference(waiting)])];
  const describe = rememberingLines(frame.timezone);
  const summaryOf = (taken: number): DigestSummary =>
    summariseDigest(jobs.slice(0, taken), jobs.slice(taken), describe, frame);

  const firstTooMany = jobs.filter(({ state }) => needsAttention(state))[MOST_NEEDING_ATTENTION];
  // Whole messages are measured, so no estimate of a provider's markup can be wrong.
  let [taken, overflows] = [1, (firstTooMany ? jobs.indexOf(firstTooMany) : jobs.length) + 1];
  while (overflows - taken > 1) {
    const middle = Math.floor((taken + overflows) / 2);
    if (fits(summaryOf(middle))) taken = middle;
    else overflows = middle;
  }
  const covered = jobs.slice(0, taken).flatMap(({ indexes }) => indexes);
  return { summary: summaryOf(taken), covered: covered.sort((left, right) => left - right) };
}

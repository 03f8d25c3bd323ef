import type { WebhookEvent } from '../../contract/event.js';
import { greatest } from '../chat/text.js';
import { LONGEST_ERROR } from '../summary.js';
import { byPreference, withError, type GroupedJob } from './groups.js';
import { waitingJobs } from './jobs.js';
import { lineOf, type Line } from './line.js';
import { needsAttention } from './states.js';
import { summariseDigest, type DigestSummary, type Frame } from './summary.js';

// A few screens of a phone, however much more a provider would take.
const MOST_NEEDING_ATTENTION = 50;
// Errors get this much before the jobs are fitted, and afterwards whatever those have left.
const ROOM_FOR_ERRORS = 1500;
const SHORTEST_ERROR = 90;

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
  const waiting = waitingJobs(events).map(withError);
  const jobs = [...new Set([...waiting.slice(0, 1), ...byPreference(waiting)])];
  const describe = rememberingLines(frame.timezone);
  const summaryOf = (taken: number, longestError: number): DigestSummary =>
    summariseDigest(jobs.slice(0, taken), jobs.slice(taken), describe, frame, longestError);
  // Whole messages are measured, so no estimate of a provider's markup can be wrong.
  const longestErrorFor = (taken: number, least: number, most: number): number =>
    greatest(least, most, (length) => fits(summaryOf(taken, length)));

  const different = new Set(jobs.flatMap(({ likeness }) => likeness ?? [])).size;
  const share = Math.min(LONGEST_ERROR, Math.floor(ROOM_FOR_ERRORS / different));
  const assured = longestErrorFor(1, SHORTEST_ERROR, share);
  const firstTooMany = jobs.filter(({ state }) => needsAttention(state))[MOST_NEEDING_ATTENTION];
  const most = firstTooMany ? jobs.indexOf(firstTooMany) : jobs.length;
  const taken = greatest(1, most, (count) => fits(summaryOf(count, assured)));
  const summary = summaryOf(taken, longestErrorFor(taken, assured, LONGEST_ERROR));
  const covered = jobs.slice(0, taken).flatMap(({ indexes }) => indexes);
  return { summary, covered: covered.sort((left, right) => left - right) };
}

import { describeFallback, describeStatus } from '../summary.js';
import { excerpt, keepEnds, MOST_READ } from './excerpt.js';
import type { WaitingJob } from './jobs.js';
import { withoutNumbers } from './likeness.js';
import { needsAttention, states } from './states.js';

export interface GroupedJob extends WaitingJob {
  /** As it is shown, or null for a job that needs no attention. */
  error: string | null;
  /** The same for jobs whose errors differ only in numbers or ids. */
  likeness: string | null;
}

// A few errors are shown at length. Many are cut short, so that they leave room for the jobs.
const ROOM_FOR_ERRORS = 1500;
const LONGEST_ERROR = 300;
const SHORTEST_ERROR = 90;

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

function errorOf({ state, current: { job, run } }: WaitingJob): string | null {
  if (!needsAttention(state)) return null;
  return (
    excerpt(run.error ?? '', job.url, MOST_READ, keepEnds) ??
    `HTTP status: ${describeStatus(run.http_status)}`
  );
}

export function withErrors(jobs: readonly WaitingJob[]): GroupedJob[] {
  const read = jobs.map((job) => {
    const error = errorOf(job);
    // Before the cut, which a longer number would move.
    return { ...job, error, likeness: error && withoutNumbers(error, job.current.run.http_status) };
  });
  const different = new Set(
    read.flatMap(({ likeness }) => (likeness ? keepEnds(likeness, LONGEST_ERROR) : [])),
  ).size;
  const limit = Math.min(LONGEST_ERROR, Math.max(SHORTEST_ERROR, Math.floor(ROOM_FOR_ERRORS / different)));
  return read.map((job) => {
    const fallback = describeFallback(job.current);
    const cut = (text: string | null): string | null =>
      text && keepEnds(text, limit) + (fallback ? ` (${fallback})` : '');
    return { ...job, error: cut(job.error), likeness: cut(job.likeness) };
  });
}

/** By state, then with each error's jobs together. The rarest error is first, so that a storm hides no other news. */
export function byPreference(jobs: readonly GroupedJob[]): GroupedJob[] {
  const byState = groupBy(jobs, ({ state }) => state);
  return states.flatMap((state) =>
    [...groupBy(byState.get(state) ?? [], ({ likeness }) => likeness).values()]
      .sort((left, right) => left.length - right.length)
      .flat(),
  );
}

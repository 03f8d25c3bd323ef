import { describeFallback, describeStatus } from '../summary.js';
import { excerpt, keepEnds } from './excerpt.js';
import type { WaitingJob } from './jobs.js';
import { needsAttention, states } from './states.js';

export interface GroupedJob extends WaitingJob {
  /** As it is shown, or null for a job that needs no attention. */
  error: string | null;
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
    excerpt(run.error ?? '', job.url, LONGEST_ERROR, keepEnds) ??
    `HTTP status: ${describeStatus(run.http_status)}`
  );
}

export function withErrors(jobs: readonly WaitingJob[]): GroupedJob[] {
  const read = jobs.map((job) => ({ ...job, error: errorOf(job) }));
  const different = new Set(read.flatMap(({ error }) => error ?? [])).size;
  const limit = Math.max(SHORTEST_ERROR, Math.floor(ROOM_FOR_ERRORS / different));
  return read.map((job) => {
    const fallback = describeFallback(job.current);
    return { ...job, error: job.error && keepEnds(job.error, limit) + (fallback ? ` (${fallback})` : '') };
  });
}

/** By state, then with each error's jobs together. The rarest error is first, so that a storm hides no other news. */
export function byPreference(jobs: readonly GroupedJob[]): GroupedJob[] {
  const byState = groupBy(jobs, ({ state }) => state);
  return states.flatMap((state) =>
    [...groupBy(byState.get(state) ?? [], ({ error }) => error).values()]
      .sort((left, right) => left.length - right.length)
      .flat(),
  );
}

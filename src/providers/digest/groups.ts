import { describeFallback, describeStatus, LONGEST_ERROR } from '../summary.js';
import { excerpt, keepEnds } from './excerpt.js';
import type { WaitingJob } from './jobs.js';
import { withoutNumbers } from './likeness.js';
import { needsAttention, states } from './states.js';

/** All three are null for a job that needs no attention. */
export interface GroupedJob extends WaitingJob {
  /** Not yet cut to the room that there is. */
  error: string | null;
  fallback: string | null;
  /** The same for jobs whose errors differ only in numbers or ids. */
  likeness: string | null;
}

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

export function withError(job: WaitingJob): GroupedJob {
  if (!needsAttention(job.state)) return { ...job, error: null, fallback: null, likeness: null };
  const { current } = job;
  const status = current.run.http_status;
  const error =
    excerpt(current.run.error ?? '', current.job.url, LONGEST_ERROR, keepEnds) ??
    `HTTP status: ${describeStatus(status)}`;
  const fallback = describeFallback(current) ?? null;
  // Cut again, since a longer number moves the excerpt's own cut.
  const likeness = keepEnds(withoutNumbers(error, status), LONGEST_ERROR) + (fallback ?? '');
  return { ...job, error, fallback, likeness };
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

import { shorten, counted } from '../../base/text.js';
import { incidentSchema } from '../../contract/event.js';
import { formatDuration } from '../chat/duration.js';
import { toLink, type Link } from '../chat/link.js';
import { describeTime } from '../chat/time.js';
import { downtimeMs } from '../summary.js';
import { excerpt } from './excerpt.js';
import type { WaitingJob } from './jobs.js';
import { needsAttention } from './states.js';

/** One job in a digest. `name` and `link` are users' text, not yet escaped. */
export interface Line {
  name: string;
  link: Link | null;
  note: string | null;
}

const LONGEST_NAME = 100;
// A cut address leads nowhere, so a longer one is left out rather than take the room of other jobs.
const LONGEST_LINK = 512;
const LONGEST_MINOR_LINK = 120;

function incidentNotes(
  { state, current, counts }: WaitingJob,
  timezone: string | undefined,
): (string | false)[] {
  const recoveries = counts['job.recovered'];
  if (state === 'runFailed') return [recoveries > 0 && 'had recovered'];
  if (state === 'runSucceeded' || state === 'test') return [];
  const { data } = incidentSchema.safeParse(current.incident);
  if (state === 'failing' || state === 'stillFailing') {
    const row = data?.in_a_row ?? data?.failures ?? 0;
    return [
      state === 'stillFailing' && data !== undefined && `since ${describeTime(data.started_at, timezone)}`,
      recoveries > 0 && 'failed again',
      row > 1 && `${row} in a row`,
    ];
  }
  if (recoveries > 1) return [`recovered ${recoveries} times`];
  const downMs = data === undefined ? 0 : downtimeMs(current, data);
  return [downMs > 0 && `down for ${formatDuration(downMs)}`];
}

function countNotes({ counts }: WaitingJob): (string | false)[] {
  const { 'job.run.failed': failed, 'job.run.succeeded': succeeded, test } = counts;
  return [
    failed > 0 && `${counted(failed, 'run')} failed`,
    succeeded > 0 && `${counted(succeeded, 'run')} succeeded`,
    test > 0 && counted(test, 'test'),
  ];
}

function linkOf({ state, current }: WaitingJob): Link | null | 'too long' {
  const text = current.job.history_url.trim();
  if (text.length > LONGEST_LINK) return 'too long';
  const link = toLink(text);
  const longest = link?.isClickable === true && needsAttention(state) ? LONGEST_LINK : LONGEST_MINOR_LINK;
  return link !== null && link.address.length > longest ? 'too long' : link;
}

export function lineOf(job: WaitingJob, timezone: string | undefined): Line {
  const { id, name, url } = job.current.job;
  const link = linkOf(job);
  const notes = [
    ...incidentNotes(job, timezone),
    ...countNotes(job),
    link === 'too long' && needsAttention(job.state) && `job ${id}, link too long to show`,
  ].filter(Boolean);
  return {
    name: shorten(excerpt(name, url, LONGEST_NAME)?.replace(/\s+/g, ' ') ?? `job ${id}`, LONGEST_NAME),
    link: link === 'too long' ? null : link,
    note: notes.length > 0 ? notes.join(', ') : null,
  };
}

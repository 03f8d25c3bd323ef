import { shorten, counted } from '../../base/text.js';
import { describeTime } from '../chat/time.js';
import type { Foot } from '../foot.js';
import type { Summary } from '../summary.js';
import { keepEnds } from './excerpt.js';
import { groupBy, type GroupedJob } from './groups.js';
import type { Line } from './line.js';
import { needsAttention, PRESENTATIONS, states, type State } from './states.js';

export interface Section {
  tone: Summary['tone'];
  title: string;
  /** `error` is the first job's. It and `fallback` are users' text, not yet escaped. `note` says if the others' are only like it. */
  groups: { error: string | null; note: string | null; fallback: string | null; lines: Line[] }[];
  /** "and 37 more", for the jobs that are covered but not named. */
  unnamed: string | null;
}

/** What every digest says. */
export interface DigestSummary {
  /** The push preview. `name`, which goes between the other two, is users' text, not yet escaped. */
  headline: { lead: string; name: string | null; rest: string };
  sections: Section[];
  footer: string;
  foot: Foot;
}

/** What a digest says besides its jobs. `unread` counts the events that wait, and were not offered to it. */
export interface Frame {
  unread: number;
  timezone: string | undefined;
  foot: Foot;
}

type Describe = (job: GroupedJob) => Line;
type ByState = readonly { state: State; jobs: GroupedJob[] }[];

const MOST_NAMED_OF_COUNTED = 10;
const LONGEST_HEADLINE_NAME = 50;
const ONLY_ALIKE = "This is the first job's error. The others differ only in numbers or ids.";

function sortByState(all: readonly GroupedJob[]): ByState {
  return states
    .map((state) => ({ state, jobs: all.filter((job) => job.state === state) }))
    .filter(({ jobs }) => jobs.length > 0);
}

/** "3 jobs failing", "2 recovered": only the first says what is counted. */
function totals(byState: ByState): string[] {
  return byState.map(
    ({ state, jobs }, index) =>
      `${index === 0 ? counted(jobs.length, 'job') : jobs.length} ${PRESENTATIONS[state].phrase}`,
  );
}

function headlineOf(
  covered: ByState,
  later: ByState,
  describe: Describe,
  unread: number,
): DigestSummary['headline'] {
  // Bad news comes first, so that a failed run never arrives under a tick.
  const ordered = covered.toSorted(
    (left, right) => Number(needsAttention(right.state)) - Number(needsAttention(left.state)),
  );
  const [first] = ordered;
  if (first === undefined) throw new Error('A digest needs at least one event.');
  const { state, jobs } = first;
  const [lead = '', ...others] = totals(ordered);
  const following = later.find((part) => part.state === state)?.jobs.length ?? 0;
  const only = jobs.length + following === 1 && needsAttention(state) ? jobs[0] : undefined;
  return {
    lead: `${PRESENTATIONS[state].icon} ${lead}${following > 0 ? ` (${following}${unread > 0 ? '+' : ''} more to follow)` : ''}`,
    name: only ? shorten(describe(only).name, LONGEST_HEADLINE_NAME) : null,
    rest: others.map((total) => `, ${total}`).join(''),
  };
}

function sectionOf(
  state: State,
  jobs: readonly GroupedJob[],
  describe: Describe,
  longestError: number,
): Section {
  const { tone, icon, title } = PRESENTATIONS[state];
  const named = needsAttention(state) ? jobs : jobs.slice(0, MOST_NAMED_OF_COUNTED);
  return {
    tone,
    title: `${icon} ${title} (${jobs.length})`,
    groups: [...groupBy(named, ({ likeness }) => likeness).values()].map((group) => {
      const [error = null, other] = new Set(group.map((job) => job.error));
      return {
        error: error && keepEnds(error, longestError),
        note: other === undefined ? null : ONLY_ALIKE,
        fallback: group[0]?.fallback ?? null,
        lines: group.map(describe),
      };
    }),
    unnamed: named.length < jobs.length ? `and ${jobs.length - named.length} more` : null,
  };
}

function footerOf(covered: readonly GroupedJob[], later: ByState, { unread, timezone }: Frame): string {
  const events = covered.reduce((sum, { indexes }) => sum + indexes.length, 0);
  const latest = covered.reduce((time, { latestRunAt }) => (latestRunAt > time ? latestRunAt : time), '');
  const more = later.length > 0 ? `More follows: ${totals(later).join(', ')}.\n` : '';
  const caveat = unread > 0 ? `${counted(unread, 'other event')} still to come may change this.\n` : '';
  return `${more}${caveat}Digest of ${counted(events, 'event')}, up to ${describeTime(latest, timezone)}.`;
}

/** `later` are the jobs that are left for other messages. */
export function summariseDigest(
  covered: readonly GroupedJob[],
  later: readonly GroupedJob[],
  describe: Describe,
  frame: Frame,
  longestError: number,
): DigestSummary {
  const [coveredByState, laterByState] = [sortByState(covered), sortByState(later)];
  return {
    headline: headlineOf(coveredByState, laterByState, describe, frame.unread),
    sections: coveredByState.map(({ state, jobs }) => sectionOf(state, jobs, describe, longestError)),
    footer: footerOf(covered, laterByState, frame),
    foot: frame.foot,
  };
}

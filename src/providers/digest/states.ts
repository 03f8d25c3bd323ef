import type { Summary } from '../summary.js';

/** In the order in which a digest shows them, and gives them room. */
export const states = [
  'failing',
  'stillFailing',
  'recovered',
  'failedAndRecovered',
  'runFailed',
  'runSucceeded',
  'test',
] as const;
export type State = (typeof states)[number];

interface Presentation {
  tone: Summary['tone'];
  icon: string;
  title: string;
  /** Follows a number of jobs. */
  phrase: string;
}

export const PRESENTATIONS: Readonly<Record<State, Presentation>> = {
  failing: { tone: 'bad', icon: '🚨', title: 'Failing', phrase: 'failing' },
  stillFailing: { tone: 'bad', icon: '🚨', title: 'Still failing', phrase: 'still failing' },
  recovered: { tone: 'good', icon: '✅', title: 'Recovered', phrase: 'recovered' },
  failedAndRecovered: {
    tone: 'good',
    icon: '🔁',
    title: 'Failed and recovered',
    phrase: 'failed and recovered',
  },
  runFailed: { tone: 'bad', icon: '❌', title: 'Latest run failed', phrase: 'with a failed run' },
  runSucceeded: { tone: 'good', icon: '🟢', title: 'Latest run succeeded', phrase: 'ran successfully' },
  test: { tone: 'test', icon: '🧪', title: 'Only tests, which need no action', phrase: 'sent only a test' },
};

/** Such a job is always named, under its error. Any other may be only counted. */
export function needsAttention(state: State): boolean {
  return PRESENTATIONS[state].tone === 'bad';
}

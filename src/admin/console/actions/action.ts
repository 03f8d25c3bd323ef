import type { Content } from '../html.js';
import type { Query } from '../paths.js';
import type { Result } from '../result.js';
import type { Visit } from '../visit.js';

/** What an operator reads before an action that is hard to take back. */
export interface Question {
  title: string;
  body: Content;
  confirm: string;
  isHarmful?: boolean;
}

export interface Action {
  /** Begins a sentence about its failure. */
  doing: string;
  /** The page that it belongs to, where its result is shown. */
  home: (query: Query) => string;
  ask?: (visit: Visit) => Promise<Question>;
  /** After an error it may have been done all the same, and twice is not as once. */
  asksAgain?: true;
  perform: (visit: Visit) => Promise<Result>;
}

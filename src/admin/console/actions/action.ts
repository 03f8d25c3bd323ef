import type { Content } from '../html.js';
import type { Query } from '../paths.js';
import type { Result } from '../result.js';
import type { Visit } from '../visit.js';

/** What an operator reads before an action that is hard to take back. */
export interface Question {
  title: string;
  body: Content;
  /** By each button's label, the `choice` that it adds to the action's query. */
  answers: Record<string, string | undefined>;
  isHarmful?: boolean;
}

export interface Action {
  /** Begins a sentence about its failure. */
  doing: string;
  /** Of the actions on one target that share this, only the first from a page is done. */
  subject: string;
  /** The page that it belongs to, where its result is shown. */
  home: (query: Query) => string;
  ask?: (visit: Visit) => Promise<Question>;
  /** `asOf` is when the operator's page was shown. */
  perform: (visit: Visit, asOf: string) => Promise<Result>;
}

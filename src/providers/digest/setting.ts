import { flag } from '../../contract/fields.js';
import { optional } from '../optional.js';

export const digestField = optional(flag).describe(
  "Whether waiting events may share a message. Left out, the service's default holds.",
);

/** What a channel's own `digest` field says, if it is set. */
export function digestChoiceOf(settings: object): boolean | undefined {
  return 'digest' in settings && typeof settings.digest === 'boolean' ? settings.digest : undefined;
}

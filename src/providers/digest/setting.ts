import { flag, nullable } from '../../contract/fields.js';

/** Unset is undefined, not null, so that it adds nothing to the JSON of a stored definition. */
export const digestField = nullable(flag)
  .transform((choice) => choice ?? undefined)
  .describe("Whether waiting events may share a message. Left out, the service's default holds.");

/** What a channel's own `digest` field says, if it is set. */
export function digestChoiceOf(settings: object): boolean | undefined {
  return 'digest' in settings && typeof settings.digest === 'boolean' ? settings.digest : undefined;
}

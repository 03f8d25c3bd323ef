import { z } from 'zod';
import { folded, shorten } from '../../base/text.js';
import { nullable, text } from '../../contract/fields.js';

const LONGEST_NAME = 200;

const oneLine = text.transform((name) => name.toWellFormed().replace(/\s+/g, ' ').trim());

export const nameField = nullable(
  oneLine.pipe(z.string().max(LONGEST_NAME, `must be at most ${LONGEST_NAME} characters`)),
).describe(
  `What its owner calls it, in at most ${LONGEST_NAME} characters. It is shown, so it holds no secret.`,
);

/** Folding makes eighteen characters of some. */
export const searchedName = (name: string): string => shorten(folded(name), 2 * LONGEST_NAME);

/** What can be kept of a name that `nameField` refuses. */
export function salvageName(given: unknown): string | undefined {
  return oneLine.transform((name) => shorten(name, LONGEST_NAME)).safeParse(given).data;
}

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;
const WORD_WITH_DIGIT = /(?<![a-z\d])[a-z]*\d[a-z\d]*/gi;
// Hexadecimal, or a long jumble. A name or a unit with one number, such as postgres15 or 30001ms, is neither.
const ID = /^(?:[\da-fA-F]{6,}|(?![A-Z]?[a-z]*\d+[a-z]{0,7}$).{8,})$/;

/** An error without its numbers and ids. The run's HTTP status stays, since a 404 is not the news that a 503 is. */
export function withoutNumbers(error: string, status: number | null): string {
  const blank = (word: string): string => (ID.test(word) ? '#' : word.replace(/\d+/g, '#'));
  return error
    .replace(UUID, '#')
    .replace(WORD_WITH_DIGIT, (word) => (word === String(status) ? word : blank(word)))
    .replace(/#(?:[.,]#)+/g, '#');
}

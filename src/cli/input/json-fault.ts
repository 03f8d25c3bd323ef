import { messageOf } from '../../runtime/errors.js';

// JSON.parse's messages quote the input, which holds credentials, and only some give a position.

/** Whether the text is JSON, or would be with more after it. */
export function canBeJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch (error) {
    const message = messageOf(error);
    const position = /JSON at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(message)?.[1];
    return message === 'Unexpected end of JSON input' || Number(position) >= text.length;
  }
}

function causeOf(before: string, character: string | undefined): string {
  if (character === undefined) return 'it ends before a bracket or a quote is closed';
  if (character < ' ') return 'a string holds a raw line break or control character, or is not closed';
  if (character === '`') return 'it has a Markdown fence; remove the backticks';
  if (/[NITF]/.test(character))
    return 'JSON has no NaN, Infinity, None, True or False, and text needs quotes';
  if (/[/#]/.test(character)) return 'JSON has no comments';
  if (/['‘’“”]/.test(character)) return 'JSON takes straight double quotes only';
  if (/[\s\p{Cf}]/u.test(character) && character !== ' ')
    return 'it has a no-break space or an invisible character';
  if (/[\]}]/.test(character) && before.endsWith(',')) return 'a comma comes before a closing bracket';
  if (/[[{]/.test(character) && /[\]}]$/.test(before)) {
    return 'one value follows another; put them in an array with commas, or one on each line (ending in LF or CRLF) as `jq -c` does';
  }
  return 'look for a missing comma, quote or bracket, or a backslash that is not doubled';
}

/** Where text stops being JSON, and why, in words that repeat none of it. */
export function findFault(text: string): { offset: number; problem: string } {
  let [sound, broken] = [0, text.length + 1];
  while (broken - sound > 1) {
    const middle = Math.floor((sound + broken) / 2);
    if (canBeJson(text.slice(0, middle))) sound = middle;
    else broken = middle;
  }
  return {
    offset: sound,
    problem: `It is not valid JSON: ${causeOf(text.slice(0, sound).trimEnd(), text[sound])}.`,
  };
}

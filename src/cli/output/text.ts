// Terminals act on control characters, and bidirectional controls reorder what is shown around them.
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const LINE_BREAKS = /[\t\n\r\p{Zl}\p{Zp}]+/gu;

/** Anyone's text as one line that a terminal only displays. */
export function printable(text: string): string {
  return text.replace(LINE_BREAKS, ' ').replace(UNSAFE, '\ufffd');
}

/** JSON.stringify leaves C1 and bidirectional controls raw. Escaped, they still parse to the same value. */
export function escapeJson(json: string): string {
  return json.replace(UNSAFE, (character) =>
    character === '\n' ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function toJson(value: unknown): string {
  return escapeJson(JSON.stringify(value));
}

// What rides along when text is copied from a page or a chat. A joiner or selector that follows a letter of another
// script, or an emoji, is part of its spelling.
const INVISIBLE =
  /(?<=^|\p{ASCII})\p{Default_Ignorable_Code_Point}+|[^\P{Cc}\t\n\r]|[\xad\u200b\u2060\u2800\ufeff\p{Bidi_Control}]/gu;

function nameOf(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`;
}

export const withoutInvisible = (text: string): string => text.replace(INVISIBLE, '');

/** The first character that its reader cannot see, in words. */
export function invisibleIn(text: string): string | undefined {
  const at = text.search(INVISIBLE);
  return at === -1 ? undefined : `an invisible character (${nameOf(text.slice(at, at + 2))})`;
}

/** The same, or else the first that may pass for another, as a minus sign does for a hyphen. */
export function oddCharacterIn(text: string): string | undefined {
  const other = /\P{ASCII}/u.exec(text)?.[0];
  return invisibleIn(text) ?? (other && `a character that is not ASCII (${nameOf(other)})`);
}

import type { Markup } from '../chat/markup.js';

function backticksAround(text: string, least: number): string {
  const runs = text.match(/`+/g) ?? [];
  return '`'.repeat(Math.max(least, ...runs.map(({ length }) => length + 1)));
}

/** Mattermost finds mentions everywhere but in code, whatever is escaped, so users' text goes only there. */
export const markdown: Markup = {
  bold: (text) => `**${text}**`,
  literal(text) {
    const marks = backticksAround(text, 1);
    return marks.length === 1 ? `\`${text}\`` : `${marks} ${text} ${marks}`;
  },
  block(text) {
    const marks = backticksAround(text, 3);
    return `${marks}\n${text}\n${marks}`;
  },
  link: (address, label) => `[${label}](${address})`,
};

/**
 * Before it reads any Markdown, the server rewrites Slack's `<!channel>`, `<@id>` and `<url|label>`, the last of which
 * could move text out of its code. No invisible character stops that one, so its bar gives way to a look-alike.
 */
export function disarm(post: string): string {
  const [first, last] = [post.indexOf('<'), post.lastIndexOf('>')];
  return post
    .replace(/\|/g, (bar, at: number) => (first !== -1 && first < at && at < last ? '\u2223' : bar))
    .replace(/<(?=[!@])/g, '<\u200b');
}

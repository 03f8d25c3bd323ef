// Only what an id such as `acme.com/<a UUID>` or `42:ops` is not.
const FORMS = [
  // A scheme, also as JSON or percent-encoding spells it.
  /:\/\/|https?(:[/\\]|%3A)/i,
  // No scheme, but the path of a chat's API.
  /^[\w-]+(\.[\w-]+)+(:\d+)?\/(services|api)\//,
  // The secret part of a Slack or Discord webhook, and a Telegram bot's token.
  /\bT[A-Z\d]+\/B[A-Z\d]+\/\w{20}|\d{17}\/[\w-]{60}|hooks\.slack(-gov)?\.com\//,
  /^(bot)?\d+:[\w-]{35}$|\d{5}(:|%3A)AA[\w-]{30}/,
];

// A credential shows what it is well within this, and the patterns stay quick.
export const LONGEST_EXAMINED = 300;

/** Whether a text that will be shown or logged, such as an id, is a URL or a token that was put there by mistake. */
export function looksLikeCredential(text: string): boolean {
  return FORMS.some((form) => form.test(text.slice(0, LONGEST_EXAMINED)));
}

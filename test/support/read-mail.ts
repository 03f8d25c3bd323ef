import type { Shown } from './stand-ins/stand-in.js';

const TAGS =
  /<!doctype html>|<\/?(?:html|head|meta|body|div|table|tr|td|h1|p|pre|b|br|a)(?: (?:lang|charset|name|content|class|role|cellpadding|cellspacing|style|href)="[^"<>]*")*>/g;
// What only the HTML part has: its stylesheet, its hidden preview, and the brand above it.
const FRAME =
  /<style>[^<>]*<\/style>|<div style="display:none">[^<>]*<\/div>|(?<=<td class="brand"[^<>]*>)(<a [^<>]*>[^<>]*<\/a>|[^<>]*)/g;
const ENTITIES = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' };
const decode = (text: string) => text.replace(/&\w+;/g, (entity) => ENTITIES[entity]);
const wordsOf = (text: string) => text.replace(/[\s:·]+/g, '');

/** What a reader of the HTML part sees. It throws for other markup, or if the text part says something else. */
export function readMail(mail: { subject?: string; text?: string; html: string | false }): Shown {
  const html = String(mail.html).replace(FRAME, '').replace('</p>\n<h1', '</p>: <h1');
  const bare = html.replaceAll('</pre>', '\n').replace(TAGS, '');
  if (/[<>]/.test(bare) || /[\r\n]/.test(mail.subject!))
    throw new Error('Text has become markup or a header.');
  const spelledOut = html.replace(/<a href="([^"]*)"[^>]*>([^<]*)/g, '$2: $1').replace(TAGS, '');
  if (wordsOf(decode(spelledOut)) !== wordsOf(mail.text!.replace('\n-- \n', '')))
    throw new Error('The two parts differ.');
  const links = Array.from(html.matchAll(/<a href="([^"]*)"/g), ([, address]) => decode(address));
  return { preview: mail.subject!, text: decode(bare).trim(), links, pings: [] };
}

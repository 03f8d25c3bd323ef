import type { KnownBlock, MrkdwnElement, PlainTextElement } from '@slack/types';
import type { Link } from '../chat/link.js';
import { escapeEntities, fit } from '../chat/text.js';
import type { Summary } from '../summary.js';

const LONGEST_HEADER = 150;
const LONGEST_TEXT = 3000;
const LINK_LABEL = 'View run history';

/** Slack's markup has no escape for `*` or `_`, so users' text goes only here. */
function plain(text: string, limit = LONGEST_TEXT): PlainTextElement {
  return { type: 'plain_text', text: fit(text, limit, escapeEntities), emoji: false };
}

function markup(text: string): MrkdwnElement {
  return { type: 'mrkdwn', text, verbatim: true };
}

function section(text: PlainTextElement | MrkdwnElement): KnownBlock {
  return { type: 'section', text };
}

function linkBlock({ address, isClickable }: Link): KnownBlock {
  if (!isClickable) return section(plain(`Run history: ${address}`));
  const link = `<${escapeEntities(address)}|${LINK_LABEL}>`;
  if (link.length <= LONGEST_TEXT) return section(markup(link));
  // A button's URL is not escaped, so it fits. It is the second choice as a click also calls the Slack app.
  return { type: 'actions', elements: [{ type: 'button', text: plain(LINK_LABEL), url: address }] };
}

export function slackMessage({ icon, outcome, name, note, error, facts, link, eventId }: Summary): string {
  const headline = `${icon} ${outcome}: ${name}`;
  const blocks: (KnownBlock | null)[] = [
    { type: 'header', text: plain(headline, LONGEST_HEADER) },
    note === null ? null : section(plain(note)),
    error === null ? null : section(plain(`Error: ${error}`)),
    { type: 'section', fields: facts.map(({ label, value }) => markup(`*${label}*\n${value}`)) },
    link === null ? null : linkBlock(link),
    { type: 'context', elements: [plain(`Event ID: ${eventId}`)] },
  ];
  return JSON.stringify({
    text: escapeEntities(headline),
    blocks: blocks.filter((block) => block !== null),
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
  });
}

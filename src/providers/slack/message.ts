import type { KnownBlock, MrkdwnElement, PlainTextElement } from '@slack/types';
import { shortenMiddle } from '../../base/text.js';
import type { Link } from '../chat/link.js';
import { escapeEntities } from '../chat/text.js';
import type { Summary } from '../summary.js';
import { context, header, LONGEST_TEXT, plain, slackBody } from './blocks.js';

const LINK_LABEL = 'View run history';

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
    header(headline),
    note === null ? null : section(plain(note)),
    error === null ? null : section(plain(`Error: ${error}`, LONGEST_TEXT, shortenMiddle)),
    { type: 'section', fields: facts.map(({ label, value }) => markup(`*${label}*\n${value}`)) },
    link === null ? null : linkBlock(link),
    context(`Event ID: ${eventId}`),
  ];
  return slackBody(
    headline,
    blocks.filter((block) => block !== null),
  );
}

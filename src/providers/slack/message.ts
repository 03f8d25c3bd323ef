import type { KnownBlock, MrkdwnElement, PlainTextElement } from '@slack/types';
import { shortenMiddle } from '../../base/text.js';
import { writeTitle } from '../chat/markup.js';
import type { Summary } from '../summary.js';
import { footBlock, header, linkTo, LONGEST_TEXT, markup, plain, slackBody } from './blocks.js';

function section(text: PlainTextElement | MrkdwnElement): KnownBlock {
  return { type: 'section', text };
}

function linkBlock({ address, isClickable, label }: NonNullable<Summary['link']>): KnownBlock {
  if (!isClickable) return section(plain(`Run history: ${address}`));
  const link = linkTo(address, label);
  if (link.text.length <= LONGEST_TEXT) return section(link);
  // A button's URL is not escaped, so it fits. It is the second choice as a click also calls the Slack app.
  return { type: 'actions', elements: [{ type: 'button', text: plain(label), url: address }] };
}

export function slackMessage(summary: Summary): string {
  const { note, error, fallback, facts, link, eventId, foot } = summary;
  const headline = writeTitle(summary);
  const blocks: (KnownBlock | null)[] = [
    header(headline),
    note === null ? null : section(plain(note)),
    error === null ? null : section(plain(`Error: ${error}`, LONGEST_TEXT, shortenMiddle)),
    fallback === null ? null : section(plain(fallback)),
    facts.length === 0
      ? null
      : { type: 'section', fields: facts.map(({ label, value }) => markup(`*${label}*\n${value}`)) },
    link === null ? null : linkBlock(link),
    footBlock(`Event ID: ${eventId}`, foot),
  ];
  return slackBody(
    headline,
    blocks.filter((block) => block !== null),
  );
}

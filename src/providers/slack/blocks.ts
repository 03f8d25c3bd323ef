import type { KnownBlock, MrkdwnElement, PlainTextElement } from '@slack/types';
import { shorten } from '../../base/text.js';
import { writeSender } from '../chat/markup.js';
import { escapeEntities, fit } from '../chat/text.js';
import type { Foot } from '../foot.js';

const LONGEST_HEADER = 150;
export const LONGEST_TEXT = 3000;

/** Slack's markup has no escape for `*` or `_`, so users' text never goes there. */
export function plain(text: string, limit = LONGEST_TEXT, cut = shorten): PlainTextElement {
  return { type: 'plain_text', text: fit(text, limit, escapeEntities, { cut }), emoji: false };
}

export function header(text: string): KnownBlock {
  return { type: 'header', text: plain(text, LONGEST_HEADER) };
}

export function markup(text: string): MrkdwnElement {
  return { type: 'mrkdwn', text, verbatim: true };
}

export function linkTo(address: string, label: string): MrkdwnElement {
  return markup(`<${escapeEntities(address)}|${label}>`);
}

export function footBlock(smallPrint: string, foot: Foot): KnownBlock {
  const links = foot.links.map(({ address, label }) => linkTo(address, label));
  return { type: 'context', elements: [plain(smallPrint), plain(writeSender(foot)), ...links] };
}

export function slackBody(preview: string, blocks: KnownBlock[]): string {
  return JSON.stringify({
    text: escapeEntities(preview),
    blocks,
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
  });
}

import { writeMessage } from '../chat/markup.js';
import { writeDigest } from '../digest/markup.js';
import type { DigestSummary } from '../digest/summary.js';
import type { Summary } from '../summary.js';
import { disarm, markdown } from './markup.js';

// A longer text is split into several posts, even inside code. The summary's own limits keep one event within it.
const LONGEST_POST = 16_383;

export function mattermostMessage(summary: Summary): string {
  return disarm(writeMessage(summary, markdown));
}

export function mattermostDigest(summary: DigestSummary): string {
  return disarm(writeDigest(summary, markdown));
}

export function fitsMattermost(summary: DigestSummary): boolean {
  return mattermostDigest(summary).length <= LONGEST_POST;
}

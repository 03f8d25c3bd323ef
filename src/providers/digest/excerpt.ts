import { shorten, shortenMiddle } from '../../base/text.js';
import { readableLine } from '../chat/text.js';
import { maskForJob } from '../job-secrets.js';

// Cleaning the whole of a thousand long errors would hold up the worker. This leaves room for what it drops.
export const MOST_READ = 600;

/** As `shortenMiddle`, with a mark that suits one short line. */
export const keepEnds = (text: string, limit: number): string => shortenMiddle(text, limit, ' … ');

/** A user's text about a job as one line, or null if none of that would be seen. */
export function excerpt(text: string, jobUrl: string, limit: number, cut = shorten): string | null {
  const line = readableLine(cut(maskForJob(jobUrl, 3 * MOST_READ)(text).trim(), MOST_READ));
  return line === null || line === '…' ? null : cut(line, limit);
}

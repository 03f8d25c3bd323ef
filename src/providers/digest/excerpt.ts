import { shorten, shortenMiddle } from '../../base/text.js';
import { readable } from '../chat/text.js';
import { maskForJob } from '../job-secrets.js';

// Cleaning the whole of a thousand long errors would hold up the worker. This leaves room for what it drops.
const SPARE = 500;

/** As `shortenMiddle`, with a mark that suits a short text. */
export const keepEnds = (text: string, limit: number): string => shortenMiddle(text, limit, ' … ');

/** Enough of a user's text about a job to show `limit` characters, or null if none of that would be seen. */
export function excerpt(text: string, jobUrl: string, limit: number, cut = shorten): string | null {
  const most = limit + SPARE;
  const read = readable(cut(maskForJob(jobUrl, 3 * most)(text).trim(), most));
  return read === '…' ? null : read;
}

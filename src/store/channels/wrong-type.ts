import { recognise } from '../../providers/known-url.js';

/** What is wrong with a URL that belongs to another type than the one that it is given for. */
export function problemOfType(type: string, given: unknown): string | undefined {
  const url = typeof given === 'string' ? URL.parse(given.trim()) : null;
  if (url === null) return undefined;
  const known = recognise(url);
  if (known === undefined || known.type === type || (type === 'webhook' && known.takesEvents?.(url)))
    return undefined;
  return `is for the type ${known.type}, and cannot work in a channel of the type ${type}; use ${known.type} instead`;
}

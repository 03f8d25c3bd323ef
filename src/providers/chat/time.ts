import { LRUCache } from 'lru-cache';

// Intl also takes abbreviations, and reads BST as Bangladesh's, and EST as a zone with no summer time.
const ZONE_NAME = /^(utc|gmt|[cew]et|[a-z][\w+/-]{3,63})$/i;
// A locale knows the abbreviations of its own part of the world, and shows other zones as an offset.
const AMERICAN = /^(america|us|canada|pacific)\//i;

// A format takes far longer to make than to use.
const formats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 1000,
  memoMethod: (timeZone) =>
    new Intl.DateTimeFormat(AMERICAN.test(timeZone) ? 'en-US' : 'en-GB', {
      timeZone,
      timeZoneName: 'short',
      year: 'numeric',
      month: '2-digit',
      day: '2-digit',
      hour: '2-digit',
      minute: '2-digit',
      second: '2-digit',
      hourCycle: 'h23',
    }),
});

export function isTimeZone(name: string): boolean {
  try {
    return ZONE_NAME.test(name) && Boolean(formats.memo(name));
  } catch {
    return false;
  }
}

/** "2026-07-25 10:09:10 CEST". The zone is named as it stood then, which tells a repeated hour from its twin. */
export function describeTime(time: string, timeZone = 'UTC'): string {
  const parts = formats.memo(timeZone).formatToParts(Date.parse(time));
  return 'year-month-day hour:minute:second timeZoneName'.replace(
    /\w+/g,
    (name) => parts.find(({ type }) => type === name)?.value ?? '',
  );
}

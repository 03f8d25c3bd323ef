import { nameOf } from '../contract/issues.js';
import { storedIdSchema } from '../providers/credentials.js';
import { maskForJob } from '../providers/job-secrets.js';
import { providers } from '../providers/registry.js';
import { shortenMiddle } from '../base/text.js';
import { readTraceparent } from '../base/tracing/traceparent.js';
import { isRecord } from './lenient.js';
import { MOST_MESSAGES_PER_CALL } from './limits.js';

const HIDDEN = '[hidden]';
const LONGEST_SHOWN = 500;

/** Says which parts of a value may be shown. `*` stands for the items of a list. */
type Guide = ((value: unknown) => boolean) | { [key: string]: Guide };

const shown: Guide = () => true;
/** For a field that holds no free text: what reads as a number, a flag, a time or an event type, right or wrong. */
const plain: Guide = (value) =>
  typeof value !== 'string' || /^([\d :.,/+TZ-]{0,40}(UTC)?|true|false|job[._][a-z._]{1,20})$/i.test(value);

const job = { id: plain, name: shown, url: shown, history_url: shown };
const run = {
  id: plain,
  success: plain,
  http_status: plain,
  duration_ms: plain,
  error: shown,
  fired_at: plain,
};
const isId: Guide = (value) => storedIdSchema.safeParse(value).success;
const channel: Guide = {
  '': isId,
  id: isId,
  fallback: isId,
  type: (value) => typeof value === 'string' && providers.has(value.toLowerCase()),
};
const message: Guide = {
  tenant: isId,
  traceparent: (value) => readTraceparent(value) === value,
  event: { version: plain, id: shown, type: plain, created_at: plain, job, run },
  channels: { '*': channel },
  action: (value) => typeof value === 'string' && /^[a-z_]{1,15}$/i.test(value),
  until: plain,
  channel,
  job,
  run,
  notify: {
    '*': {
      channel,
      on: { '*': plain },
      threshold: plain,
      repeat_every: plain,
      repeat_every_seconds: plain,
      recover_after: plain,
    },
  },
};

function partOf(guide: Guide | undefined, key: string): Guide | undefined {
  return typeof guide === 'object' && Object.hasOwn(guide, key) ? guide[key] : undefined;
}

/** The URL of the job that a message or event is about. */
function jobUrlIn(value: object): string | undefined {
  return 'job' in value && isRecord(value.job) && typeof value.job.url === 'string'
    ? value.job.url
    : undefined;
}

function redact(value: unknown, guide: Guide | undefined, outer = (text: string): string => text): unknown {
  if (value === null) return null;
  if (typeof value !== 'object') {
    const mayShow = partOf(guide, '') ?? guide;
    if (typeof mayShow !== 'function' || !mayShow(value)) return HIDDEN;
    return typeof value === 'string' ? shortenMiddle(outer(value), LONGEST_SHOWN) : value;
  }
  if (typeof guide !== 'object') return HIDDEN;
  if (Array.isArray(value)) {
    return value.slice(0, MOST_MESSAGES_PER_CALL).map((item: unknown) => redact(item, partOf(guide, '*')));
  }
  const url = jobUrlIn(value);
  const mask = url === undefined ? outer : maskForJob(url);
  return Object.fromEntries(
    Object.entries(value)
      .slice(0, MOST_MESSAGES_PER_CALL)
      .map(([key, member]) => [nameOf(key), redact(member, key ? partOf(guide, key) : undefined, mask)]),
  );
}

/**
 * An inbox job's data without its credentials. A malformed message can hold one anywhere, so only
 * known fields in their known places are kept. Redacting twice changes nothing.
 */
export function redactMessages(data: unknown): unknown {
  return redact(data, Array.isArray(data) ? { '*': message } : message);
}

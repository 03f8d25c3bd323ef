import { channelIdSchema } from '../channels/definition.js';
import { nameOf } from '../contract/issues.js';
import { providers } from '../providers/registry.js';
import { shorten } from '../runtime/text.js';
import { MOST_MESSAGES_PER_CALL } from './limits.js';

const HIDDEN = '[hidden]';

/** Says which parts of a value may be shown. `*` stands for the items of a list. */
type Guide = ((value: unknown) => boolean) | { [key: string]: Guide };

const shown: Guide = () => true;
const fields = (...names: string[]): Record<string, Guide> =>
  Object.fromEntries(names.map((name) => [name, shown]));

const job = fields('id', 'name', 'url', 'history_url');
const run = fields('id', 'success', 'http_status', 'duration_ms', 'error', 'fired_at');
const isChannelId: Guide = (value) => channelIdSchema.safeParse(value).success;
const channel: Guide = {
  '': isChannelId,
  id: isChannelId,
  type: (value) => typeof value === 'string' && providers.has(value.toLowerCase()),
};
const message: Guide = {
  event: { ...fields('version', 'id', 'type', 'created_at'), job, run },
  channels: { '*': channel },
  job,
  run,
  notify: { '*': { channel, on: { '*': shown }, ...fields('threshold', 'repeat_every') } },
};

function partOf(guide: Guide | undefined, key: string): Guide | undefined {
  return typeof guide === 'object' && Object.hasOwn(guide, key) ? guide[key] : undefined;
}

function redact(value: unknown, guide: Guide | undefined): unknown {
  if (value === null) return null;
  if (typeof value !== 'object') {
    const mayShow = partOf(guide, '') ?? guide;
    if (typeof mayShow !== 'function' || !mayShow(value)) return HIDDEN;
    return typeof value === 'string' ? shorten(value, 500) : value;
  }
  if (typeof guide !== 'object') return HIDDEN;
  if (Array.isArray(value)) {
    return value.slice(0, MOST_MESSAGES_PER_CALL).map((item: unknown) => redact(item, partOf(guide, '*')));
  }
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [
      nameOf(key),
      redact(member, key ? partOf(guide, key) : undefined),
    ]),
  );
}

/**
 * An inbox job's data without its credentials. A malformed message can hold one anywhere, so only
 * known fields in their known places are kept. Redacting twice changes nothing.
 */
export function redactMessages(data: unknown): unknown {
  return redact(data, Array.isArray(data) ? { '*': message } : message);
}

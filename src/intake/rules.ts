import { parseReference, type ChannelReference } from '../store/channels/definition.js';
import { formatPath } from '../contract/issues.js';
import type { DestinationPolicy } from '../egress/policy.js';
import { isRecord, readLeniently, type Omissions } from './lenient.js';
import { isEventType, ruleSchema, typesIn, type Rule } from './schemas.js';

/** A channel may stand where its rule belongs. */
function asRule(given: unknown): Record<string, unknown> {
  return isRecord(given) && ('channel' in given || !('type' in given)) ? given : { channel: given };
}

/** A setting that cannot be read falls back on its default, since a channel is better told too often than not at all. */
export function readRule(
  given: unknown,
  index: number,
  policy: DestinationPolicy,
  omissions: Omissions,
): Omit<Rule, 'channel'> & { channel: ChannelReference } {
  const [fields, path] = [asRule(given), ['notify', index]];
  const { on } = fields;
  const read = readLeniently(ruleSchema, fields, omissions, path);
  if ('causes' in read) throw new Error(`${formatPath(path)} has a field with no default.`);
  const rule = { ...read.data, channel: parseReference(read.data.channel, policy, [...path, 'channel']) };
  // The types that could be read are still wanted.
  const named = on === fields.on ? [] : typesIn(on);
  return Array.isArray(named) ? { ...rule, on: [...rule.on, ...named.filter(isEventType)] } : rule;
}

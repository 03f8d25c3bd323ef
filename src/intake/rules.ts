import { isIncidentType } from '../contract/event.js';
import { formatPath } from '../contract/issues.js';
import type { DestinationPolicy } from '../egress/policy.js';
import { nameChannel, type NamedChannel } from './given-definition.js';
import { isRecord, readLeniently, type Omissions } from './lenient.js';
import { isEventType, ruleSchema, typesIn, type Rule } from './schemas.js';

/** A channel may stand where its rule belongs. */
function asRule(given: unknown): Record<string, unknown> {
  return isRecord(given) && ('channel' in given || !('type' in given)) ? given : { channel: given };
}

export type ReadRule = Omit<Rule, 'channel'> & { channel: NamedChannel };

/** A setting that cannot be read falls back on its default, since a channel is better told too often than not at all. */
export function readRule(
  given: unknown,
  index: number,
  policy: DestinationPolicy,
  omissions: Omissions,
): ReadRule {
  const [fields, path] = [asRule(given), ['notify', index]];
  const { on } = fields;
  const read = readLeniently(ruleSchema, fields, omissions, path);
  if ('causes' in read) throw new Error(`${formatPath(path)} has a field with no default.`);
  const rule = {
    ...read.data,
    channel: nameChannel(read.data.channel, policy, [...path, 'channel'], omissions),
  };
  // The types that could be read are still wanted.
  const named = on === fields.on ? [] : typesIn(on);
  return Array.isArray(named) ? { ...rule, on: [...rule.on, ...named.filter(isEventType)] } : rule;
}

const lesser = (left: number | null, right: number | null): number | null =>
  left === null || right === null ? (left ?? right) : Math.min(left, right);

/** One rule for each channel that wants alerts or recoveries. Of several, it is told as soon as any would tell it. */
export function incidentRules(rules: readonly ReadRule[]): ReadRule[] {
  const byChannel = new Map<string | null, ReadRule>();
  for (const rule of rules) {
    if (!rule.on.some(isIncidentType)) continue;
    const other = byChannel.get(rule.channel.id);
    byChannel.set(
      rule.channel.id,
      other === undefined
        ? rule
        : {
            channel: rule.channel,
            on: [...other.on, ...rule.on],
            threshold: Math.min(other.threshold, rule.threshold),
            recover_after: Math.min(other.recover_after, rule.recover_after),
            repeat_every: lesser(other.repeat_every, rule.repeat_every),
            repeat_every_seconds: lesser(other.repeat_every_seconds, rule.repeat_every_seconds),
          },
    );
  }
  return [...byChannel.values()];
}

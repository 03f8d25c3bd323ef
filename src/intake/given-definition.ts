import type { Path } from '../contract/issues.js';
import type { DestinationPolicy } from '../egress/policy.js';
import {
  parseDefinition,
  parseId,
  parseReference,
  type ChannelReference,
  type Definition,
} from '../store/channels/definition.js';
import { isRecord, type Omissions } from './lenient.js';

/** A definition in a message. Only its id has been read, as Redis may have the rest already. */
export interface GivenDefinition {
  id: string;
  /** As JSON. */
  given: string;
  /** Reads the rest. If that is wrong, it gives nothing and this gains a `refusal`. `isWhole`: nothing was left out. */
  read(): { definition: Definition; isWhole: boolean } | undefined;
}

export type NamedChannel = ChannelReference | GivenDefinition;

/** JSON would leave out the symbol that stands for a wrong field. */
const withSymbols = (_field: string, value: unknown): unknown =>
  typeof value === 'symbol' ? [{ wrong: value.description }] : value;

/** Nothing unless the input is an object with a good id. What reading it leaves out is added to `omissions`, once. */
export function givenDefinition(
  input: unknown,
  policy: DestinationPolicy,
  path: Path,
  omissions: Omissions,
): GivenDefinition | undefined {
  const named = isRecord(input) && parseId(input.id, path);
  if (!named || 'refusal' in named) return undefined;
  let result: ReturnType<GivenDefinition['read']>;
  const channel: GivenDefinition = {
    id: named.id,
    given: JSON.stringify(input, withSymbols),
    read() {
      if ('refusal' in channel) return undefined;
      if (result !== undefined) return result;
      const before = omissions.length;
      const parsed = parseDefinition(input, policy, path, omissions);
      if ('refusal' in parsed) Object.assign(channel, parsed);
      else result = { definition: parsed, isWhole: omissions.length === before };
      return result;
    },
  };
  return channel;
}

export const nameChannel = (
  input: unknown,
  policy: DestinationPolicy,
  path: Path,
  omissions: Omissions,
): NamedChannel => givenDefinition(input, policy, path, omissions) ?? parseReference(input, policy, path);

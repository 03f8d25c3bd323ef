import type { Path } from '../contract/issues.js';
import { isCredential } from '../providers/credentials.js';
import { providerCredentials, providers } from '../providers/registry.js';

const CHANNEL_KEYS = new Set(['channels', 'channel', 'notify']);
// These tell of a credential with no type beside them, as `token` or `routing_key` does not.
const TELLING_FIELDS = ['secret', 'bot_token'];
const LINK_FIELDS = ['manage_url', 'unsubscribe_url', 'confirm_url'];

/** An object with a channel's type and a URL may also be the producer's own, such as what triggered the job. */
function holdsCredential(value: object, isChannel: boolean): boolean {
  const type = 'type' in value && typeof value.type === 'string' ? value.type.trim().toLowerCase() : '';
  const isSet = (field: string): unknown => Reflect.get(value, field);
  const hasSecret =
    TELLING_FIELDS.some(isSet) || (providerCredentials.get(type)?.fields?.some(isSet) ?? false);
  const hasType = providers.has(type);
  if (hasType && LINK_FIELDS.some(isSet)) return true;
  // Without an id, it is more likely the producer's own note of whom it mails.
  const hasDestination = 'url' in value || ('to' in value && 'id' in value);
  return isChannel ? hasSecret || (hasType && hasDestination) : hasSecret && hasType;
}

/**
 * Where plain JSON holds a channel's credentials: a definition with a secret anywhere, or a definition, URL or token
 * in a place that names channels. Such a place with anything else in it is the producer's own field.
 */
export function findCredentials(value: unknown, isChannel = false): Path | undefined {
  if (typeof value === 'string') return isChannel && isCredential(value) ? [] : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  if (holdsCredential(value, isChannel)) return [];
  const members: Iterable<[string | number, unknown]> = Array.isArray(value)
    ? value.entries()
    : Object.entries(value);
  for (const [key, member] of members) {
    // A list that PHP has filtered is an object with numbers as its keys.
    const path = findCredentials(
      member,
      /^\d+$/.test(String(key)) ? isChannel : CHANNEL_KEYS.has(String(key)),
    );
    if (path !== undefined) return [key, ...path];
  }
  return undefined;
}

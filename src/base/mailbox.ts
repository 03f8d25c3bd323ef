import { parseHostName } from './network-syntax.js';

export interface Mailbox {
  name: string;
  address: string;
  /** In lower case and ASCII. */
  domain: string;
}

const NAMED = /^(?:"([^"\\\p{Cc}]*)"|([^"<>@,;\p{Cc}]*?)) *<([^<>]*)>$/u;
// Without % and !, with which a relay can be told to pass a mail on to another host, and ?, which encodes words.
const LOCAL_PART = /^(?!-)[\w#$&'*+/=^`{|}~-]+(\.[\w#$&'*+/=^`{|}~-]+)*$/;
const DOMAIN = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}.-]*$/u;
const LONGEST_LOCAL_PART = 64;
const LONGEST_ADDRESS = 254;

/** Exactly one address: bare, after `mailto:`, or as `Name <address>`. */
export function parseMailbox(text: string): Mailbox | undefined {
  const [, quoted, plain, bare = text] = NAMED.exec(text) ?? [];
  const [local = '', host = '', ...more] = bare.replace(/^mailto:/i, '').split('@');
  const domain = DOMAIN.test(host) ? parseHostName(host) : undefined;
  if (domain === undefined || more.length > 0 || !LOCAL_PART.test(local)) return undefined;
  const address = `${local}@${domain}`;
  if (local.length > LONGEST_LOCAL_PART || address.length > LONGEST_ADDRESS) return undefined;
  return { name: quoted ?? plain ?? '', address, domain };
}

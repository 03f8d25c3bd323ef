import { oddCharacterIn } from './characters.js';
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

function faultIn(local: string): string {
  if (local === '') return 'nothing';
  if (/["<>]/.test(local)) return 'a quote or bracket, or a name with a comma that is not in quotes,';
  if (/\s/.test(local)) return 'a space';
  const mark = /[%!?,;:()[\]\\]/.exec(local)?.[0];
  return oddCharacterIn(local) ?? (mark === undefined ? 'a misplaced dot or hyphen' : `the mark "${mark}"`);
}

/** Exactly one address: bare, after `mailto:`, or as `Name <address>`. Otherwise, what is wrong with the text. */
export function readMailbox(text: string): Mailbox | { problem: string } {
  const [, quoted, plain, bare = text] = NAMED.exec(text) ?? [];
  const [local = '', host, ...more] = bare.replace(/^mailto:/i, '').split('@');
  if (host === undefined || more.length > 0)
    return { problem: host === undefined ? 'has no @' : 'has more than one @' };
  if (!LOCAL_PART.test(local)) return { problem: `has ${faultIn(local)} before the @` };
  const domain = DOMAIN.test(host) ? parseHostName(host) : undefined;
  if (domain === undefined) return { problem: 'has something other than a domain after the @' };
  const address = `${local}@${domain}`;
  if (local.length > LONGEST_LOCAL_PART || address.length > LONGEST_ADDRESS)
    return { problem: `is longer than ${LONGEST_ADDRESS} characters, or ${LONGEST_LOCAL_PART} before the @` };
  return { name: quoted ?? plain ?? '', address, domain };
}

import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { addressesOf } from './policy.js';
import ipaddr from 'ipaddr.js';

/** What a worker can lack. A send that fails for one of these says nothing of its receiver. */
export const shortages = [
  'descriptors',
  'local_ports',
  'socket_memory',
  'resolver',
  'proxy',
  'proxy_login',
  'proxy_full',
  'mail_settings',
  'mail_relay',
  'mail_login',
  'mail_account',
  'provider_limit',
] as const;
export type Shortage = (typeof shortages)[number];

/** Who else would meet a refusal: `everyone` of its type, or perhaps nobody. */
export type Extent = 'everyone' | 'unknown';

/** A refusal that may be about us. Without an extent, it holds back only its destination. */
export interface Suspicion {
  shortage: Shortage;
  extent?: Extent;
}

const DESCRIPTIONS: Readonly<Record<Shortage, string>> = {
  descriptors: 'This service has run out of file descriptors.',
  local_ports: 'This service has run out of local ports.',
  socket_memory: "This service's machine has no memory for another socket.",
  resolver: "This service's DNS resolver cannot be reached, or answers for no name.",
  proxy: "This service's proxy cannot be reached, or does not answer.",
  proxy_login: "This service's proxy does not let it in.",
  proxy_full: "This service's proxy has no room for another tunnel.",
  mail_settings: 'This service has no mail relay.',
  mail_relay: "This service's mail relay cannot be reached securely, or does not answer in time.",
  mail_login: "This service's mail relay refuses its login or its sender.",
  mail_account: "This service's mail relay is throttling it, or refuses mail without blaming the address.",
  provider_limit: "A provider has blocked this service's address, or its quota there is used up.",
};

const BY_CODE: ReadonlyMap<string | undefined, Shortage> = new Map([
  ['EMFILE', 'descriptors'],
  ['ENFILE', 'descriptors'],
  ['EADDRNOTAVAIL', 'local_ports'],
  ['EADDRINUSE', 'local_ports'],
  ['EAGAIN', 'local_ports'],
  ['ENOBUFS', 'socket_memory'],
  ['ENOMEM', 'socket_memory'],
]);

export const describeShortage = (shortage: Shortage): string => DESCRIPTIONS[shortage];

function ownAddresses(): string[] {
  try {
    return addressesOf(networkInterfaces());
  } catch {
    // Listing them takes a descriptor.
    return [];
  }
}

function isRoutedIpv6(address: string): boolean {
  return isIP(address) === 6 && !['loopback', 'linkLocal'].includes(ipaddr.parse(address).range());
}

/** The shortage, if any, behind the error of opening a socket to `address`. */
export function shortageBehind(
  code: string | undefined,
  address: string,
  listOwnAddresses = ownAddresses,
): Shortage | undefined {
  // A machine without IPv6 gives this code for every such address, and no wait mends that.
  const isOutOfReach =
    code === 'EADDRNOTAVAIL' && isIP(address) === 6 && !listOwnAddresses().some(isRoutedIpv6);
  return isOutOfReach ? undefined : BY_CODE.get(code);
}

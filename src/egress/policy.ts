import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import { NotifyError, type Reason } from '../base/errors.js';
import {
  parseAddress,
  parseHostName,
  parseNetwork,
  type Address,
  type Network,
} from '../base/network-syntax.js';
import { hasUnescapedPassword, UNESCAPED_PASSWORD } from '../base/url-password.js';

export interface DestinationPolicyOptions {
  /** Host names refused, with their subdomains. The default is `cronengine.com`. */
  ownHosts?: readonly string[] | undefined;
  /** Further addresses, CIDR ranges and host names to refuse. */
  blocked?: readonly string[] | undefined;
  /** CIDR ranges let through although private or local. The two lists above still win. */
  allowedNetworks?: readonly string[] | undefined;
}

export type Verdict = { allowed: true } | { allowed: false; reason: Reason };

export interface DestinationPolicy {
  checkUrl(url: string | URL): Verdict;
  checkAddress(address: string): Verdict;
}

const LOCAL_NAMES = ['localhost', 'local', 'internal', 'localdomain', 'home.arpa'];
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
const GLOBAL_UNICAST = ipaddr.parseCIDR('2000::/3');
const AZURE_WIRE_SERVER = ipaddr.parseCIDR('168.63.129.16/32');

const RANGE_NAMES: Readonly<Record<string, string>> = {
  loopback: 'loopback',
  private: 'private',
  uniqueLocal: 'private',
  carrierGradeNat: 'private',
  linkLocal: 'link-local',
  multicast: 'multicast',
};

/** A URL's host as it is judged, resolved and sent: no brackets, no trailing dot. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, '');
}

function refuse(message: string): Verdict {
  return { allowed: false, reason: { code: 'blocked_destination', message } };
}

function isWithin(address: Address, network: Network): boolean {
  return address.kind() === network[0].kind() && address.match(network);
}

function isUnder(name: string, parents: readonly string[]): boolean {
  return parents.some((parent) => name === parent || name.endsWith(`.${parent}`));
}

export function isPublicName(host: string): boolean {
  const labels = host.split('.');
  return labels.length >= 2 && !labels.includes('') && !isUnder(host, LOCAL_NAMES);
}

/** A NAT64 address leads to the IPv4 address in its last four bytes, and is judged as that. */
function reachedBy(address: Address): Address {
  return isWithin(address, NAT64) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

function specialRangeOf(address: Address): string | undefined {
  const range = address.range();
  if (range !== 'unicast') return RANGE_NAMES[range] ?? 'reserved';
  const isPublic =
    address.kind() === 'ipv6' ? isWithin(address, GLOBAL_UNICAST) : !isWithin(address, AZURE_WIRE_SERVER);
  return isPublic ? undefined : 'reserved';
}

function parseAll<Parsed>(
  entries: readonly string[],
  parse: (entry: string) => Parsed | undefined,
): Parsed[] {
  return entries.map((entry) => {
    const parsed = parse(entry);
    if (parsed !== undefined) return parsed;
    throw new NotifyError('invalid_settings', `The destination policy cannot use ${JSON.stringify(entry)}.`);
  });
}

function buildPolicy(
  options: DestinationPolicyOptions,
  machineAddresses: readonly string[],
): DestinationPolicy {
  const { ownHosts = ['cronengine.com'], blocked = [], allowedNetworks = [] } = options;
  const ownNames = parseAll(ownHosts, parseHostName);
  const blockedEntries = parseAll(blocked, (entry) => parseNetwork(entry) ?? parseHostName(entry));
  const blockedNames = blockedEntries.filter((entry) => typeof entry === 'string');
  const blockedNetworks = blockedEntries.filter((entry) => typeof entry !== 'string');
  const allowed = parseAll(allowedNetworks, parseNetwork);
  const machine = machineAddresses.map(parseNetwork).filter((network) => network !== undefined);

  function checkAddress(text: string): Verdict {
    const given = parseAddress(text);
    if (given === undefined) return refuse('The address is not a plain IPv4 or IPv6 address.');
    const address = reachedBy(given);
    const holds = (network: Network): boolean => isWithin(address, network) || isWithin(given, network);
    if (blockedNetworks.some(holds)) return refuse(`${text} is blocked by this deployment.`);
    if (allowed.some((network) => isWithin(address, network))) return { allowed: true };
    const range = specialRangeOf(address);
    if (range !== undefined) {
      return refuse(`${text} is a ${range} address. Use a receiver that is on the public internet.`);
    }
    return machine.some(holds) ? refuse(`${text} is this service's own address.`) : { allowed: true };
  }

  function checkUrl(given: string | URL): Verdict {
    if (typeof given === 'string' && hasUnescapedPassword(given))
      return refuse(`The URL ${UNESCAPED_PASSWORD}.`);
    const url = typeof given === 'string' ? URL.parse(given) : given;
    if (url === null)
      return refuse('The URL is not valid. Write it in full, as in https://example.com/hook.');
    if (url.protocol !== 'https:') return refuse('The URL must start with https://.');
    if (url.port === '0') return refuse('The URL has port 0, which cannot be reached.');
    const host = hostOf(url);
    if (parseAddress(host) !== undefined) return checkAddress(host);
    if (!isPublicName(host)) {
      return refuse(`${host} is not a public host name. Use a name such as hooks.example.com.`);
    }
    if (isUnder(host, ownNames)) return refuse(`${host} is one of this service's own hosts.`);
    return isUnder(host, blockedNames) ? refuse(`${host} is blocked by this deployment.`) : { allowed: true };
  }

  return { checkUrl, checkAddress };
}

/** Which URLs and addresses may be reached. It does no I/O: a name's addresses are for the caller to check. */
export function createDestinationPolicy(options: DestinationPolicyOptions = {}): DestinationPolicy {
  return buildPolicy(options, []);
}

export function addressesOf(interfaces: ReturnType<typeof networkInterfaces>): string[] {
  return Object.values(interfaces).flatMap((entries = []) => entries.map(({ address }) => address));
}

/** The policy of a running process, which also refuses the addresses of its own machine. */
export function createMachinePolicy(
  options: DestinationPolicyOptions,
  interfaces = networkInterfaces(),
): DestinationPolicy {
  return buildPolicy(options, addressesOf(interfaces));
}

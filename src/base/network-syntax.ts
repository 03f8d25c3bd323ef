import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';

export type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Network = [Address, number];

/** Node's check comes first because ipaddr.js also takes octal, short forms and zones. */
export function parseAddress(text: string): Address | undefined {
  return isIP(text) === 0 || text.includes('%') ? undefined : ipaddr.parse(text);
}

/** A CIDR range, or one address. */
export function parseNetwork(text: string): Network | undefined {
  const [, base = '', length] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text.trim()) ?? [];
  const address = parseAddress(base);
  if (address === undefined) return undefined;
  const fullLength = address.kind() === 'ipv4' ? 32 : 128;
  const bits = length === undefined ? fullLength : Number(length);
  return bits <= fullLength ? [address, bits] : undefined;
}

/** A host name as the URL parser spells it. Subdomains are always meant, so a leading `*.` adds nothing. */
export function parseHostName(text: string): string | undefined {
  const bare = text.trim().replace(/^\*?\.|\.$/g, '');
  const name = /[/\\?#]/.test(bare) ? '' : domainToASCII(bare);
  return /^[\w-]+(\.[\w-]+)*$/.test(name) && isIP(name) === 0 ? name : undefined;
}

/** `host`, `host:port`, `[IPv6]:port` or a bare IPv6 address. */
export function parseEndpoint(text: string, defaultPort: number): { host: string; port: number } | undefined {
  if (isIP(text) !== 0) return { host: text, port: defaultPort };
  const [, bracketed, plain, portText] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?$/i.exec(text) ?? [];
  const host = bracketed ?? plain;
  const port = portText === undefined ? defaultPort : Number(portText);
  return host !== undefined && port >= 1 && port <= 65535 ? { host, port } : undefined;
}

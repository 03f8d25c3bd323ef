import { isIP } from 'node:net';
import { within } from '../base/deadline.js';
import type { Reason } from '../base/errors.js';
import type { Settings } from '../base/settings.js';
import { createMachinePolicy, hostOf } from './policy.js';
import { createResolve, type Answer, type ClaimSockets } from './resolver.js';
import { describeShortage, type Shortage } from './shortage.js';

export type EgressSettings = Pick<
  Settings,
  'ownHosts' | 'blocked' | 'allowedNetworks' | 'dnsServers' | 'timeoutMs'
>;

/** The addresses that may be connected to right now, or why there are none. */
type Vetted = { addresses: string[] } | { reason: Reason; shortage?: Shortage };
type Vet = (url: URL, timeLeftMs: number) => Promise<Vetted>;

const DNS_PROBLEMS: Readonly<Record<string, string>> = {
  ENOTFOUND: 'the name does not exist',
  ENODATA: 'the name has no address',
  ETIMEOUT: 'DNS did not answer in time',
  ESERVFAIL: 'its name server failed',
};

export function createVet(settings: EgressSettings, claimSockets?: ClaimSockets): Vet {
  const policy = createMachinePolicy(settings);
  const resolve = createResolve(settings.dnsServers, settings.timeoutMs, claimSockets);

  return async (url, timeLeftMs) => {
    const verdict = policy.checkUrl(url);
    if (!verdict.allowed) return { reason: verdict.reason };
    const host = hostOf(url);
    if (isIP(host) !== 0) return { addresses: [host] };

    const lookup = resolve(host);
    const { addresses, error = 'ETIMEOUT' } = await within(timeLeftMs, lookup.answer, (): Answer => ({
      addresses: [],
    }));
    const shortage = addresses.length === 0 ? lookup.shortage() : undefined;
    if (shortage !== undefined) {
      return { reason: { code: 'dns_error', message: describeShortage(shortage) }, shortage };
    }
    if (addresses.length === 0) {
      const message = `${host} could not be resolved: ${DNS_PROBLEMS[error] ?? 'DNS failed'} (${error}).`;
      return { reason: { code: 'dns_error', message } };
    }
    for (const address of addresses) {
      const answer = policy.checkAddress(address);
      if (!answer.allowed) {
        const message = `${host} resolves to an address that is not allowed: ${answer.reason.message}`;
        return { reason: { code: 'blocked_destination', message } };
      }
    }
    return { addresses };
  };
}

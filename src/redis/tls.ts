import { isIP } from 'node:net';
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';

/**
 * Clusters and Sentinels announce servers by address, and certificates seldom hold addresses. So a server that is
 * dialled by address may also show one of `names`, which the operator gave. One dialled by name must show that name.
 */
export function tlsAccepting(names: readonly string[]): ConnectionOptions {
  return {
    rejectUnauthorized: true,
    checkServerIdentity(dialled, certificate) {
      const errors = [...(isIP(dialled) === 0 ? [] : names), dialled].map((name) =>
        checkServerIdentity(name, certificate),
      );
      return errors.includes(undefined) ? undefined : errors[0];
    },
  };
}

/** The same where the host is known beforehand, so that the handshake can name the server that it wants. */
export function tlsFor(host: string, configuredHost: string): ConnectionOptions {
  const { checkServerIdentity: check, ...options } = tlsAccepting([configuredHost]);
  const servername = [host, configuredHost].find((name) => isIP(name) === 0);
  return {
    ...options,
    ...(servername !== undefined && { servername }),
    // Node would pass the server name in place of the host.
    checkServerIdentity: (_name, certificate) => check?.(host, certificate),
  };
}

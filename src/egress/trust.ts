import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';

/** `extraAuthority` is one more trusted certificate, in PEM. */
export function createTrust(extraAuthority?: string): SecureContext {
  return createSecureContext({
    // Said outright, or --tls-min-v1.0 would lower it.
    minVersion: 'TLSv1.2',
    ...(extraAuthority !== undefined && { ca: [...rootCertificates, extraAuthority] }),
  });
}

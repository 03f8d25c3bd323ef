import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';

// Naming an authority makes Node parse all of its own again, which takes tens of milliseconds.
let latest: { extraAuthority: string | undefined; trust: SecureContext } | undefined;

/** `extraAuthority` is one more trusted certificate, in PEM. */
export function createTrust(extraAuthority?: string): SecureContext {
  if (latest !== undefined && latest.extraAuthority === extraAuthority) return latest.trust;
  const trust = createSecureContext({
    // Said outright, or --tls-min-v1.0 would lower it.
    minVersion: 'TLSv1.2',
    ...(extraAuthority !== undefined && { ca: [...rootCertificates, extraAuthority] }),
  });
  latest = { extraAuthority, trust };
  return trust;
}

import type { Keyring } from '../store/channels/keyring.js';
import type { Scope } from '../base/names.js';
import { asInboxRecord, toRetryableRecord, unsealMessages } from './inbox-record.js';
import { tenantIn } from './schemas.js';

/** What is left of an inbox job's data. */
interface Remainder {
  data: unknown;
  isEmpty: boolean;
}

const listOf = (data: unknown): unknown[] => (Array.isArray(data) ? data : [data]);

function unsealedOrNothing(sealed: string | undefined, keyring: Keyring): unknown {
  try {
    return sealed === undefined ? undefined : unsealMessages(sealed, keyring);
  } catch {
    // Whoever brings its key and retries it will find the tenant's messages refused.
    return undefined;
  }
}

function eraseFromMessages(data: unknown, tenant: string): Remainder | undefined {
  const others = listOf(data).filter((message) => tenantIn(message) !== tenant);
  return others.length < listOf(data).length ? { data: others, isEmpty: others.length === 0 } : undefined;
}

/** The others keep their positions, by which the reason for a refusal names them. */
export function blankTenants(data: unknown, tenants: readonly Scope[]): unknown {
  const blank = (message: unknown): unknown => (tenants.includes(tenantIn(message)) ? null : message);
  return Array.isArray(data) ? data.map(blank) : blank(data);
}

/** Takes a tenant's messages out of an inbox job's data, read or not. Gives nothing if there are none. */
export function eraseFromInboxData(data: unknown, tenant: string, keyring: Keyring): Remainder | undefined {
  const record = asInboxRecord(data);
  if (record === undefined) return eraseFromMessages(data, tenant);
  const retryable = eraseFromMessages(unsealedOrNothing(record.sealed, keyring), tenant);
  if (retryable) return { ...retryable, data: toRetryableRecord(retryable.data, keyring) };
  if (!eraseFromMessages(record.redacted, tenant)) return undefined;
  const redacted = blankTenants(record.redacted, [tenant]);
  const isEmpty = record.sealed === undefined && listOf(redacted).every((message) => message === null);
  return { data: { ...record, redacted }, isEmpty };
}

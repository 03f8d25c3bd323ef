import { z } from 'zod';
import type { Reason } from '../base/errors.js';
import { nameIn } from '../base/names.js';
import type { Origin } from '../providers/provider.js';
import { defineScript, luaList } from '../redis/script.js';
import { tryToOpen, type OpenChannel } from '../store/channels/opener.js';
import type { DeliveryData } from '../store/deliveries/job.js';
import { attempt } from './attempt.js';
import type { DeliveryParts } from './deliver.js';

export const UNRESOLVED: Reason = {
  code: 'http_status',
  message: 'Its former address has not taken it yet.',
};

const readFormer = defineScript<object, string[]>('store/channels/read-former', luaList(z.string()));

/** Sends a recovery to the addresses that its channel has left. False if that is worth repeating. It never rejects. */
export async function resolveAtFormer(
  { store, keyring, transports, logger, complain }: DeliveryParts,
  { id, revision, sender: present }: OpenChannel,
  { tenant, event }: DeliveryData,
  origin: Origin,
  logFields: object,
): Promise<boolean> {
  const told = new Set([present.address()]);

  async function resolveAt(sealed: string): Promise<boolean> {
    const former = tryToOpen(keyring, { id, revision, sealed });
    if (former === undefined) logger.warn(logFields, 'no key opens a former address');
    if (former === undefined || told.has(former.sender.address())) return true;
    const { sender } = former;
    told.add(sender.address());
    const { outcome, record } = await attempt(transports[sender.way], former, (now) =>
      sender.render(event, now, origin),
    );
    if (record.error) logger.warn({ ...logFields, reason: record.error }, 'not resolved at a former address');
    return outcome.kind !== 'retry';
  }

  try {
    const left = await readFormer(store, { id, job: nameIn(tenant, event.job.id) });
    return (await Promise.all(left.map(resolveAt))).every(Boolean);
  } catch (error) {
    complain('could not resolve an alert at a former address', error, logFields);
    return false;
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Keyring } from '../../store/channels/keyring.js';
import { eraseFromInboxData } from '../../intake/inbox-erasure.js';
import { parseJson } from '../../base/json-text.js';
import type { Store } from '../../redis/connection.js';
import { defineScript } from '../../redis/script.js';

const LOOK_AGAIN_MS = 50;

const stretchSchema = z.object({
  from: z.string(),
  to: z.string(),
  jobs: z.array(z.object({ id: z.string(), data: z.string(), digest: z.string() })),
});

const stepSchema = z.object({
  tenant: z.string().optional(),
  isWaiting: z.boolean().optional(),
  inbox: stretchSchema.optional(),
});

const settleScript = defineScript<object, z.infer<typeof stepSchema>>(
  'operations/settling/settle',
  stepSchema,
);
const scrubScript = defineScript<object, boolean>('operations/settling/scrub-inbox', z.boolean());

interface SettleParts {
  store: Store;
  keyring: Keyring;
}

/** Says whether it must wait for a reader. */
function scrubInbox(
  { store, keyring }: SettleParts,
  tenant: string,
  { jobs, ...range }: z.infer<typeof stretchSchema>,
): Promise<boolean> {
  const changes = jobs.flatMap(({ id, data, digest }) => {
    const parsed = parseJson(data);
    const erased = 'value' in parsed ? eraseFromInboxData(parsed.value, tenant, keyring) : undefined;
    return erased ? [{ id, digest, data: erased.isEmpty ? undefined : JSON.stringify(erased.data) }] : [];
  });
  return scrubScript(store, { tenant, ...range, jobs: changes });
}

/**
 * Takes one step of a tenant's suspension, resumption or erasure or, given none, of one that was abandoned.
 * Gives the tenant if it may need another.
 */
async function takeStep(parts: SettleParts, given: string | undefined): Promise<string | undefined> {
  const { tenant, isWaiting, inbox } = await settleScript(parts.store, { tenant: given });
  if (tenant !== undefined && inbox ? await scrubInbox(parts, tenant, inbox) : isWaiting)
    await sleep(LOOK_AGAIN_MS);
  return tenant;
}

export async function settle(parts: SettleParts, tenant: string): Promise<void> {
  while ((await takeStep(parts, tenant)) !== undefined);
}

/** Finishes what callers that died have left, a step at each call. A call says whether to go on. */
export function createSettler(parts: SettleParts): () => Promise<boolean> {
  let tenant: string | undefined;
  return async () => {
    const given = tenant;
    // One that keeps failing must not hold up the others.
    tenant = undefined;
    tenant = await takeStep(parts, given);
    return (tenant ?? given) !== undefined;
  };
}

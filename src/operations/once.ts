import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { NotifyError } from '../base/errors.js';
import type { Scope } from '../base/names.js';
import { defineScript } from '../redis/script.js';
import type { Context } from './context.js';

const LEASE_MS = 9000;
const KEPT_MS = 23 * 3_600_000;
const POLL_MS = 50;

const beginningSchema = z.union([
  z.object({ state: z.literal('begun'), asOf: z.number() }),
  z.object({ state: z.literal('done'), outcome: z.string() }),
  z.object({ state: z.enum(['running', 'forgotten']) }),
]);

const beginScript = defineScript<object, z.infer<typeof beginningSchema>>(
  'operations/begin-once',
  beginningSchema,
);
const noteScript = defineScript<object, boolean>('operations/note-once', z.boolean());
export const nowScript = defineScript<object, string>('operations/now', z.string());

interface Occasion {
  /** Names what is acted on. */
  subject: string;
  tenant: Scope;
  /** What `nowScript` gave before the operator's page was read. */
  shown: string | undefined;
}

/**
 * Does the work, unless some process has acted on the subject since it was shown, or is doing so now. It then gives
 * the outcome of that action instead. Work that throws counts as not done.
 */
export async function actOnce(
  { store, use }: Context,
  occasion: Occasion,
  work: (asOf: string) => Promise<string>,
): Promise<{ outcome: string; isEarlier: boolean }> {
  const terms = { ...occasion, leaseMs: LEASE_MS, keptMs: KEPT_MS };
  const begin = (): ReturnType<typeof beginScript> => use(() => beginScript(store, terms));
  // A lease runs out by itself, and the operator must hear of the work in any case.
  const note = (changes: object): Promise<boolean> =>
    use(() => noteScript(store, { ...terms, ...changes })).catch(() => false);

  let beginning = await begin();
  while (beginning.state === 'running') beginning = await sleep(POLL_MS).then(begin);
  if (beginning.state === 'done') return { outcome: beginning.outcome, isEarlier: true };
  if (beginning.state !== 'begun')
    throw new NotifyError(
      'state_changed',
      'The page is about a day old, so nothing was done. Go back, and look again.',
    );

  const renewal = setInterval(() => void note({}), LEASE_MS / 3);
  let outcome: string | undefined;
  try {
    outcome = await work(new Date(beginning.asOf).toISOString());
    return { outcome, isEarlier: false };
  } finally {
    clearInterval(renewal);
    await note({ leaseMs: 0, outcome });
  }
}

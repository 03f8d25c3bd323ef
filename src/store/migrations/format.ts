import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { NotifyError } from '../../base/errors.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';

/** The format of all that this release stores. Raise it with each new entry of `MIGRATIONS`. */
export const FORMAT = 3;

const LOOK_AGAIN_MS = 100;
// With the wait for a connection, this keeps a call's failure within five seconds.
const LONGEST_WAIT_MS = 2000;

export const progressSchema = z.object({
  /** Left out while Redis holds data that has no number yet. */
  format: z.coerce.number().optional(),
  /** Of the migration to the next format: the step that is under way, from 0, and how far it has come. */
  step: z.coerce.number().default(0),
  cursor: z.string().default(''),
  /** With no format: the keys that seal its channels. */
  keyIds: luaList(z.string()).default([]),
});

export type Progress = z.infer<typeof progressSchema>;

const readScript = defineScript<{ current: number; mayBegin: boolean }, Progress>(
  'store/migrations/read-format',
  progressSchema,
);

/** An empty Redis is given the current format. With `mayBegin`, so is unnumbered data the first, once it is not in use. */
export function readFormat(store: Store, mayBegin = false): Promise<Progress> {
  return readScript({ ...store, format: undefined, mayOverfill: true }, { current: FORMAT, mayBegin });
}

/** Redis holds another format than this release's. Nothing was done. */
export class FormatError extends NotifyError {
  readonly problem: string;
  readonly fix: string;

  constructor(format = 0) {
    const [problem, fix] =
      format > FORMAT
        ? [`A later release has migrated Redis to format ${format}.`, 'Upgrade this program.']
        : [
            `Redis has not yet been migrated to format ${FORMAT}.`,
            'Start a worker of this release, and stop all others: it then migrates by itself.',
          ];
    super('unavailable', `${problem} Nothing was done. ${fix}`);
    this.problem = problem;
    this.fix = fix;
  }
}

/** The same store, whose scripts run on the current format alone. They wait a moment for a migration to end. */
export function withFormat(store: Store, longestWaitMs = LONGEST_WAIT_MS): Store {
  let reaching: Promise<void> | undefined;

  async function reach(): Promise<void> {
    const deadline = performance.now() + longestWaitMs;
    for (let { format } = await readFormat(store); format !== FORMAT; { format } = await readFormat(store)) {
      if ((format ?? 0) > FORMAT || performance.now() > deadline) throw new FormatError(format);
      await sleep(LOOK_AGAIN_MS);
    }
  }

  // Shared, so that calls made together keep their order.
  return {
    ...store,
    format: { number: FORMAT, reach: () => (reaching ??= reach().finally(() => (reaching = undefined))) },
  };
}

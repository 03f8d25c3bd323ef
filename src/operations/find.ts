import { z } from 'zod';
import { integer } from '../contract/fields.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';

const TENANTS_PER_CALL = 100;
const MOST_TENANTS = 10_000;
const ENOUGH_MATCHES = 50;

const matchSchema = z.object({ kind: z.enum(['job', 'channel', 'event']), tenant: z.string().optional() });

export interface Findings {
  matches: z.infer<typeof matchSchema>[];
  /** How many tenants were looked through. */
  examined: number;
  /** Set when there are more tenants. Pass it back as `cursor`. */
  reached?: string | undefined;
}

const findScript = defineScript<
  { id: string; job: string | undefined; stretch?: { count: number; before: string | undefined } },
  Findings
>(
  'operations/find',
  z.object({ matches: luaList(matchSchema), examined: z.int(), reached: z.string().optional() }),
);

/** Ids belong to their tenant and no index spans tenants, so a bounded number are asked in turn. */
export async function findId(store: Store, id: string, cursor: string | undefined): Promise<Findings> {
  const wanted = { id, job: integer().safeParse(id).data?.toString() };
  const matches = cursor === undefined ? (await findScript(store, wanted)).matches : [];
  let [examined, reached] = [0, cursor];
  do {
    const found = await findScript(store, {
      ...wanted,
      stretch: { count: TENANTS_PER_CALL, before: reached },
    });
    matches.push(...found.matches);
    examined += found.examined;
    reached = found.reached;
  } while (reached !== undefined && examined < MOST_TENANTS && matches.length < ENOUGH_MATCHES);
  return { matches, examined, reached };
}

import { z } from 'zod';
import type { Scope } from '../base/names.js';
import { integer } from '../contract/fields.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';

const TENANTS_PER_CALL = 100;
const MOST_CALLS = 100;
const ENOUGH_MATCHES = 50;

export const ownedKinds = ['job', 'channel', 'event'] as const;
export type OwnedKind = (typeof ownedKinds)[number];

const thingSchema = z.object({
  kind: z.enum([...ownedKinds, 'tenant', 'delivery']),
  id: z.string(),
  tenant: z.string().optional(),
});

/** Anything that has an id. */
export type Thing = z.infer<typeof thingSchema>;

export interface Findings {
  matches: Thing[];
  /** Set when there are more tenants. Pass it back as `cursor`. */
  reached?: string | undefined;
}

export interface IdSearch {
  id: string;
  kinds: readonly OwnedKind[];
  /** Left out, all are looked through. */
  tenant?: Scope;
  cursor?: string | undefined;
}

const findScript = defineScript<
  { wanted: Thing[]; tenant?: Scope; stretch?: { count: number; before: string | undefined } },
  Findings
>(
  'operations/find',
  z.object({
    matches: luaList(thingSchema),
    reached: z.string().optional(),
  }),
);

export async function exists(store: Store, { kind, id, tenant }: Thing): Promise<boolean> {
  return (await findScript(store, { wanted: [{ kind, id }], tenant })).matches.length > 0;
}

/** Ids belong to their tenant and no index spans tenants, so a bounded number are asked in turn. */
export async function findId(store: Store, { id, kinds, tenant, cursor }: IdSearch): Promise<Findings> {
  const wanted = kinds.flatMap((kind) => {
    const spelt = kind === 'job' ? integer().safeParse(id).data?.toString() : id;
    return spelt === undefined ? [] : { kind, id: spelt };
  });
  const matches = cursor === undefined ? (await findScript(store, { wanted, tenant })).matches : [];
  if (tenant !== undefined || wanted.length === 0) return { matches };
  let [calls, reached] = [0, cursor];
  do {
    const found = await findScript(store, { wanted, stretch: { count: TENANTS_PER_CALL, before: reached } });
    matches.push(...found.matches);
    reached = found.reached;
  } while (reached !== undefined && ++calls < MOST_CALLS && matches.length < ENOUGH_MATCHES);
  return { matches, reached };
}

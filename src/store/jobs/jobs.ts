import { z } from 'zod';
import { reasonSchema, type Reason } from '../../base/errors.js';
import { tenantField, type Scope } from '../../base/names.js';
import { pageOf, type Page } from '../../base/page.js';
import { folded, shorten, toSeconds } from '../../base/text.js';
import { shownTenant } from '../../contract/ids.js';
import { maskForJob } from '../../providers/job-secrets.js';
import { SHORTEST_PIECE } from '../../providers/mask.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, jsonText, luaList } from '../../redis/script.js';

const LONGEST_JOB_NAME = 200;
const LONGEST_REASON = 300;
const REFUSALS_PER_CALL = 250;
const FIRST_PLACE = '0-0';

/** A place in the walk over all jobs, and then the last id that was listed from there. */
export const JOB_CURSOR = /^(\d{1,17}-\d{1,19})_(-?\d{1,16})$/;

// Masking would add a quarter to what a healthy report costs, and few names share anything with their URL.
function mayQuote(name: string, url: string): boolean {
  if (!/[@?]/.test(url)) return false;
  if (/[@?%]/.test(name) || url.includes('%') || name.length > LONGEST_JOB_NAME) return true;
  for (let end = SHORTEST_PIECE; end <= name.length; end++)
    if (url.includes(name.slice(end - SHORTEST_PIECE, end))) return true;
  return false;
}

/**
 * A job's name as it is kept: short, and without the password and query of the job's URL. Lua can fold only plain ASCII,
 * so in the job's record any other name is followed by `folding`: a NUL, and its folded form.
 */
export function keptNameOf({ name: given, url }: { name: string; url: string }): {
  name: string;
  folding: string | undefined;
} {
  const name = shorten(mayQuote(given, url) ? maskForJob(url)(given) : given, LONGEST_JOB_NAME);
  const folding = /[^ -~]| {2}/.test(name)
    ? `\0${shorten(folded(name), 2 * LONGEST_JOB_NAME).replaceAll('\0', '')}`
    : undefined;
  return { name, folding };
}

export const jobSchema = z.object({
  id: z.int(),
  tenant: shownTenant,
  name: z.string().nullable(),
  status: z.enum(['up', 'down']),
  last_run: z.object({ id: z.int(), success: z.boolean(), fired_at: z.string() }).nullable(),
  last_failure_at: z.string().nullable(),
  muted_until: z.string().nullable().describe("The end of its own mute or its tenant's."),
  last_refusal: z
    .object({ at: z.string(), reason: reasonSchema })
    .nullable()
    .describe('The latest of its reports that was refused whole.'),
});

/** A cron job, as its reports have described it. */
export type Job = z.infer<typeof jobSchema>;

const storedSchema = z
  .object({
    id: z.coerce.number(),
    tenant: shownTenant,
    name: z
      .string()
      .transform((kept) => (kept.includes('\0') ? kept.slice(0, kept.lastIndexOf('\0')) : kept)),
    isDown: z.boolean(),
    run: z.object({ id: z.coerce.number(), success: z.boolean(), fired_at: z.string() }).optional(),
    failedAt: z.string(),
    mutedUntil: z.number().transform(toSeconds).optional(),
    refusal: z
      .object({
        at: z.number().transform((time) => new Date(time).toISOString()),
        reason: jsonText(reasonSchema),
      })
      .optional(),
  })
  .transform(({ id, tenant, name, isDown, run, failedAt, mutedUntil, refusal }): Job => ({
    id,
    ...tenantField(tenant),
    name: name || null,
    status: isDown ? 'down' : 'up',
    last_run: run ?? null,
    last_failure_at: failedAt || null,
    muted_until: mutedUntil ?? null,
    last_refusal: refusal ?? null,
  }));

export const getJob = defineScript<{ tenant: Scope; id: string }, Job | null>(
  'store/jobs/get',
  storedSchema.nullable(),
);

const stretchSchema = z.object({
  parts: luaList(z.object({ place: z.string(), jobs: luaList(storedSchema) })),
  reached: z.string().optional(),
});

const listScript = defineScript<
  { tenant?: Scope; place: string; name?: string | undefined },
  z.infer<typeof stretchSchema>
>('store/jobs/list', stretchSchema);

interface JobSearch {
  tenant: Scope;
  name?: string | undefined;
  cursor?: string | undefined;
  limit: number;
}

export async function listJobs(
  store: Store,
  { tenant, name = '', cursor = '', limit }: JobSearch,
): Promise<Page<Job>> {
  const [, start = FIRST_PLACE, lastId = -Infinity] = JOB_CURSOR.exec(cursor) ?? [];
  const [wanted, found] = [folded(name) || undefined, new Array<{ job: Job; place: string }>()];
  for (let from: string | undefined = start; from !== undefined && found.length <= limit;) {
    const { parts, reached } = await listScript(store, { tenant, place: from, name: wanted });
    for (const { place, jobs } of parts)
      for (const job of jobs.toSorted((left, right) => left.id - right.id))
        if ((place !== start || job.id > Number(lastId)) && folded(job.name ?? '').includes(wanted ?? ''))
          found.push({ job, place });
    from = reached;
  }
  const page = pageOf(found, limit, ({ place, job }) => `${place}_${job.id}`);
  return { ...page, items: page.items.map(({ job }) => job) };
}

/** Each call looks at the next stretch of all jobs, for those that have run out. */
export function createJobPruner(store: Store): () => Promise<void> {
  let place = FIRST_PLACE;
  return async () => {
    place = (await listScript(store, { place })).reached ?? FIRST_PLACE;
  };
}

const noteScript = defineScript<object, boolean>('store/jobs/note-refusals', z.boolean());

export async function noteRefusals(
  store: Store,
  refused: readonly { job: string; reason: Reason }[],
  enqueuedAt?: number,
): Promise<void> {
  for (let start = 0; start < refused.length; start += REFUSALS_PER_CALL) {
    const refusals = refused.slice(start, start + REFUSALS_PER_CALL).map(({ job, reason }) => ({
      job,
      reason: JSON.stringify({ ...reason, message: shorten(reason.message, LONGEST_REASON) }),
    }));
    await noteScript(store, { refusals, enqueuedAt });
  }
}

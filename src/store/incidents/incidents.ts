import { z } from 'zod';
import { pageOf, type Page } from '../../base/page.js';
import { shownTenant } from '../../contract/ids.js';
import { tenantField, type Scope } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';

const channelSchema = z.object({
  channel_id: z.string(),
  told: z.boolean().describe('A job.failed of this incident has been delivered to the channel.'),
});

const ruleSchema = z.object({
  channel_id: z.string(),
  status: z
    .enum(['told', 'not_told', 'under_threshold', 'recovery_only', 'every_run', 'dropped'])
    .describe('every_run: it wants no alerts. dropped: the latest report no longer names it.'),
  threshold: z.int().optional().describe('For under_threshold.'),
  alert_id: z.string().optional().describe('The delivery that told it, or else its latest alert.'),
  fallback_for: z.string().optional().describe('The channel that it stands in for.'),
});

export const openIncidentSchema = z.object({
  tenant: shownTenant,
  job_id: z.int(),
  job_name: z.string().nullable(),
  failures: z.int(),
  failures_in_a_row: z
    .int()
    .describe('What thresholds count. It is 0 while a recovery awaits more successes.'),
  started_at: z.string(),
  untold_since: z.string().nullable().describe('Set while an alert is due and has reached no channel.'),
  channels: z.array(channelSchema).describe('Those whose threshold has been reached.'),
  rules: z.array(ruleSchema).describe('Every channel of its rules, and each fallback that stands in.'),
});

/** A cron job that is down, and who knows. */
export type Incident = z.infer<typeof openIncidentSchema>;

const storedSchema = z.object({
  tenant: shownTenant,
  job: z.coerce.number(),
  jobName: z.string().optional(),
  failures: z.coerce.number(),
  row: z.int(),
  startedAt: z.string(),
  untoldSince: z.number().optional(),
  rules: luaList(ruleSchema),
});

type Stored = z.infer<typeof storedSchema>;

const getScript = defineScript<{ job: string }, Stored | null>(
  'store/incidents/get',
  storedSchema.nullable(),
);

const listScript = defineScript<
  { tenant: Scope; before: string | undefined; limit: number; isUntold: boolean },
  { incidents: (Stored & { position: string })[]; reached?: string | undefined }
>(
  'store/incidents/list',
  z.object({
    incidents: luaList(storedSchema.extend({ position: z.string() })),
    reached: z.string().optional(),
  }),
);

function show(stored: Stored): Incident {
  const { tenant, job, jobName, failures, row, startedAt, untoldSince } = stored;
  const rules = stored.rules.toSorted((left, right) =>
    left.channel_id.localeCompare(right.channel_id, 'en', { numeric: true }),
  );
  return {
    ...tenantField(tenant),
    job_id: job,
    job_name: jobName ?? null,
    failures,
    failures_in_a_row: row,
    started_at: startedAt,
    untold_since: untoldSince === undefined ? null : new Date(untoldSince).toISOString(),
    channels: rules
      .filter(({ status }) => status !== 'under_threshold' && status !== 'every_run')
      .map(({ channel_id, status }) => ({ channel_id, told: status === 'told' })),
    rules,
  };
}

export async function getIncident(store: Store, job: string): Promise<Incident | null> {
  const stored = await getScript(store, { job });
  return stored && show(stored);
}

interface IncidentSearch {
  tenant: Scope;
  untold?: boolean | undefined;
  cursor?: string | undefined;
  limit: number;
}

export async function listIncidents(
  store: Store,
  { tenant, untold = false, cursor, limit }: IncidentSearch,
): Promise<Page<Incident>> {
  const found: (Stored & { position: string })[] = [];
  let before = cursor;
  do {
    const { incidents, reached } = await listScript(store, {
      tenant,
      before,
      isUntold: untold,
      limit: limit + 1 - found.length,
    });
    found.push(...incidents);
    before = reached;
  } while (before !== undefined && found.length <= limit);
  const page = pageOf(found, limit, ({ position }) => position);
  return { ...page, items: page.items.map(show) };
}

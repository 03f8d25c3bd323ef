import { z } from 'zod';
import { shownTenant } from '../../contract/ids.js';
import { tenantField, type Scope } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';

const channelSchema = z.object({
  channel_id: z.string(),
  told: z.boolean().describe('A job.failed of this incident has been delivered to the channel.'),
});

export const openIncidentSchema = z.object({
  tenant: shownTenant,
  job_id: z.int(),
  job_name: z.string().nullable(),
  failures: z.int(),
  started_at: z.string(),
  channels: z.array(channelSchema).describe('Those whose threshold has been reached.'),
});

/** A cron job that is down, and who knows. */
export type Incident = z.infer<typeof openIncidentSchema>;

const storedSchema = z.object({
  tenant: shownTenant,
  job: z.coerce.number(),
  jobName: z.string().optional(),
  failures: z.coerce.number(),
  startedAt: z.string(),
  channels: luaList(channelSchema),
});

type Stored = z.infer<typeof storedSchema>;

const getScript = defineScript<{ job: string }, Stored | null>(
  'store/incidents/get',
  storedSchema.nullable(),
);

const listScript = defineScript<
  { tenant: Scope; before: string | undefined; limit: number },
  { incidents: (Stored & { position: string })[]; reached?: string | undefined }
>(
  'store/incidents/list',
  z.object({
    incidents: luaList(storedSchema.extend({ position: z.string() })),
    reached: z.string().optional(),
  }),
);

function show({ tenant, job, jobName, failures, startedAt, channels }: Stored): Incident {
  return {
    ...tenantField(tenant),
    job_id: job,
    job_name: jobName ?? null,
    failures,
    started_at: startedAt,
    channels: channels.toSorted((left, right) =>
      left.channel_id.localeCompare(right.channel_id, 'en', { numeric: true }),
    ),
  };
}

export async function getIncident(store: Store, job: string): Promise<Incident | null> {
  const stored = await getScript(store, { job });
  return stored && show(stored);
}

export async function listIncidents(
  store: Store,
  { tenant, cursor, limit }: { tenant: Scope; cursor?: string | undefined; limit: number },
): Promise<{ items: Incident[]; next_cursor: string | null }> {
  const found: (Stored & { position: string })[] = [];
  let before = cursor;
  do {
    const { incidents, reached } = await listScript(store, {
      tenant,
      before,
      limit: limit + 1 - found.length,
    });
    found.push(...incidents);
    before = reached;
  } while (before !== undefined && found.length <= limit);
  return {
    items: found.slice(0, limit).map(show),
    next_cursor: found.length > limit ? (found[limit - 1]?.position ?? null) : null,
  };
}

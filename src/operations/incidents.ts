import type { Page } from '../base/page.js';
import { closeIncident } from '../intake/alerting/alerting.js';
import { getIncident, listIncidents, type Incident } from '../store/incidents/incidents.js';
import { NotifyError } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import type { Context } from './context.js';
import { incidentQuerySchema, parseJobId, parseRequest, type IncidentQuery, type JobId } from './requests.js';

/** A job with no open incident throws `not_found`. */
export interface IncidentOperations {
  list(query?: IncidentQuery): Promise<Page<Incident>>;
  get(job: JobId): Promise<Incident>;
  /** For a cron job that is deleted or paused: ends its incident, cancels its unsent alerts and resolves its pagers. */
  close(job: JobId): Promise<void>;
}

export function createIncidentOperations(
  { store, use, replicated }: Context,
  tenant: Scope,
): IncidentOperations {
  async function withJob<Result>(
    given: JobId,
    work: (job: number) => Promise<Result | null | false>,
  ): Promise<Result> {
    const job = parseJobId(given);
    const result = await use(() => work(job));
    if (result === null || result === false)
      throw new NotifyError('not_found', `Job ${job} has no open incident.`);
    return result;
  }

  return {
    async list(query = {}) {
      const parsed = parseRequest(incidentQuerySchema, query);
      return use(() => listIncidents(store, { ...parsed, tenant }));
    },
    get: (given) => withJob(given, (job) => getIncident(store, nameIn(tenant, job))),
    async close(given) {
      await withJob(given, (job) => replicated(() => closeIncident(store, tenant, job)));
    },
  };
}

import { integer } from '../contract/fields.js';
import { closeIncident, getIncident, listIncidents, type Incident } from '../store/incidents/incidents.js';
import { NotifyError } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import type { Context } from './context.js';
import { incidentQuerySchema, parseRequest, type IncidentQuery, type Page } from './requests.js';

type JobId = number | string;

const jobIdSchema = integer();

/** A job with no open incident throws `not_found`. */
export interface IncidentOperations {
  list(query?: IncidentQuery): Promise<Page<Incident>>;
  get(job: JobId): Promise<Incident>;
  /** Forgets the incident and sends nothing, as when its cron job is deleted. */
  close(job: JobId): Promise<void>;
}

export function createIncidentOperations(
  { store, use, replicated }: Context,
  tenant: Scope,
): IncidentOperations {
  async function withJob<Result>(
    given: JobId,
    work: (name: string) => Promise<Result | null | false>,
  ): Promise<Result> {
    const job = parseRequest(jobIdSchema, given, 'job');
    const result = await use(() => work(nameIn(tenant, job)));
    if (result === null || result === false)
      throw new NotifyError('not_found', `Job ${job} has no open incident.`);
    return result;
  }

  return {
    async list(query = {}) {
      const parsed = parseRequest(incidentQuerySchema, query);
      return use(() => listIncidents(store, { ...parsed, tenant }));
    },
    get: (given) => withJob(given, (job) => getIncident(store, job)),
    async close(given) {
      await withJob(given, (job) => replicated(() => closeIncident(store, job)));
    },
  };
}

import { NotifyError } from '../base/errors.js';
import type { Scope } from '../base/names.js';
import type { Page } from '../base/page.js';
import { getJob, listJobs, type Job } from '../store/jobs/jobs.js';
import type { Context } from './context.js';
import { jobQuerySchema, parseJobId, parseRequest, type JobId, type JobQuery } from './requests.js';

/** A job is known from its first report until 35 days after its last, and while its incident is open. */
export interface JobOperations {
  /** Tenant by tenant, in no set order. `name` matches any part, in any letter case. */
  list(query?: JobQuery): Promise<Page<Job>>;
  /** Throws `not_found` for one that is not known. */
  get(id: JobId): Promise<Job>;
}

export function createJobOperations({ store, use }: Context, tenant: Scope): JobOperations {
  return {
    async list(query = {}) {
      const parsed = parseRequest(jobQuerySchema, query);
      return use(() => listJobs(store, { ...parsed, tenant }));
    },
    async get(given) {
      const id = parseJobId(given);
      const job = await use(() => getJob(store, { tenant, id: String(id) }));
      if (job === null)
        throw new NotifyError('not_found', `Job ${id} has had no report in the last 35 days.`);
      return job;
    },
  };
}

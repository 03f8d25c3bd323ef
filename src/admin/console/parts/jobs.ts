import type { Job } from '../../../store/jobs/jobs.js';
import { html, type Content } from '../html.js';
import { badge } from './blocks.js';

/** Whether no run has been accepted that was fired after its latest refusal. */
export function isRefused({ last_run: run, last_refusal: refusal }: Job): boolean {
  return refusal !== null && (run === null || Date.parse(refusal.at) >= Date.parse(run.fired_at));
}

/** A job is `up` whenever it is not known to be down, which a person would misread. */
export function statusOf({ status, last_run: run }: Job): string {
  if (run === null) return 'no run';
  return status === 'up' && !run.success ? 'closed' : status;
}

export function jobBadges(job: Job): Content {
  const states = [statusOf(job), job.muted_until !== null && 'muted', isRefused(job) && 'refused'];
  return states.map((state) => state && html`${badge(state)} `);
}

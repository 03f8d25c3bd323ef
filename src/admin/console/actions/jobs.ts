import { NotifyError } from '../../../base/errors.js';
import { toSeconds } from '../../../base/text.js';
import { duration } from '../format.js';
import { html, type Html } from '../html.js';
import { readChoice, refuseOthers } from '../input.js';
import { jobLink, ofTenant, tenantLink } from '../parts/links.js';
import { jobPath, tenantPath, type Query } from '../paths.js';
import { within, type Visit } from '../visit.js';
import type { Action } from './action.js';

const HOURS = ['1', '8', '24', '168'] as const;

const home = ({ tenant, job }: Query): string =>
  job === undefined ? tenantPath(tenant ?? '') : jobPath(tenant, job);

/** The job or, without one, the tenant. It throws for one that is not known, which a mute would create. */
async function describe({ notifier, query }: Visit): Promise<Html> {
  // A misspelt job would leave its whole tenant.
  refuseOthers(query, ['tenant', 'job', 'choice']);
  const { tenant, job } = query;
  if (job === undefined)
    return html`any job of ${tenantLink((await notifier.tenants.get(tenant ?? '')).id, Infinity)}`;
  const { id, name } = await within(notifier, tenant).jobs.get(job);
  return html`${jobLink(tenant, id, name, Infinity)} (job ${id}${ofTenant(tenant)})`;
}

async function muteUntil(visit: Visit, until: string | null): Promise<void> {
  const { tenant, job } = visit.query;
  await describe(visit);
  const [refusal] = await within(visit.notifier, tenant).enqueue({
    action: 'mute',
    until,
    ...(job && { job: { id: job } }),
  });
  if (refusal?.reason) throw new NotifyError('state_changed', refusal.reason.message);
}

async function startOfIncident({ notifier, query: { tenant, job = '' } }: Visit): Promise<string> {
  return (await within(notifier, tenant).incidents.get(job)).started_at;
}

export const jobActions: Record<string, Action> = {
  mute: {
    doing: 'Muting',
    subject: 'mute',
    home,
    ask: async (visit) => ({
      title: `Mute this ${visit.query.job === undefined ? 'tenant' : 'cron job'}?`,
      body: html`<p>
          No alert will be sent about ${await describe(visit)}. A channel that was alerted still gets the
          recovery.
        </p>
        <p>
          Runs are still counted, and what is pending still goes out. When the mute ends, whatever is still
          down is told.
        </p>`,
      answers: Object.fromEntries(HOURS.map((hours) => [`For ${duration(3600 * Number(hours))}`, hours])),
      isHarmful: true,
    }),
    async perform(visit) {
      const seconds = 3600 * Number(readChoice(visit.query, 'choice', HOURS) ?? HOURS[0]);
      await muteUntil(visit, toSeconds(Date.now() + 1000 * seconds));
      return { tone: 'good', text: `It is muted for ${duration(seconds)}.` };
    },
  },

  unmute: {
    doing: 'Ending the mute',
    subject: 'mute',
    home,
    async perform(visit) {
      await muteUntil(visit, null);
      return { tone: 'good', text: 'Its own mute has ended.' };
    },
  },

  close: {
    doing: 'Closing the incident',
    subject: 'incident',
    home,
    async ask(visit) {
      const began = await startOfIncident(visit);
      return {
        title: 'Close this incident?',
        body: html`<p>
            The incident of ${await describe(visit)} will end. This is for a job that was deleted or paused.
          </p>
          <p>
            Its unsent alerts are cancelled, and pagers are resolved. No other channel gets a recovery, and
            its next failure starts a new incident.
          </p>`,
        answers: { 'Close the incident': began },
        isHarmful: true,
      };
    },
    async perform(visit) {
      const { tenant, job = '', choice } = visit.query;
      if (choice !== (await startOfIncident(visit)))
        throw new NotifyError(
          'state_changed',
          'The job has begun another incident since, so nothing was closed.',
        );
      await within(visit.notifier, tenant).incidents.close(job);
      return { tone: 'good', text: 'The incident is closed.' };
    },
  },
};

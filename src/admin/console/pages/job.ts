import { deliveryStates } from '../../../store/deliveries/job.js';
import type { Incident } from '../../../store/incidents/incidents.js';
import type { Job } from '../../../store/jobs/jobs.js';
import { parseJobId } from '../../../operations/requests.js';
import { counted, moment } from '../format.js';
import { html, text, type Content } from '../html.js';
import { readChoice } from '../input.js';
import { inspect, type Inspected } from '../inspect.js';
import { badge, heading, note, nothing, panel, toneOf } from '../parts/blocks.js';
import { askButton, doButton, tabs } from '../parts/controls.js';
import { isRefused, jobBadges, statusOf } from '../parts/jobs.js';
import { link, ofTenant } from '../parts/links.js';
import { ruleTable } from '../parts/rules.js';
import { pager } from '../parts/table.js';
import { timeline } from '../parts/timeline.js';
import { pathTo } from '../paths.js';
import { unlessMissing, within, type Page, type Visit } from '../visit.js';

const PAGE = '/job';

function stateOf({ status, last_run: run }: Job, incident: Incident | undefined): string {
  if (run === null) return 'No run report of it has been accepted.';
  if (status === 'down' && incident) {
    const isKnown = incident.channels.some(({ told }) => told);
    return `It is down, after ${counted(incident.failures_in_a_row, 'failed run', 'failed runs in a row')}${isKnown ? '' : ', and nobody has been alerted'}.`;
  }
  if (incident)
    return 'It is up again, and its incident is open until every channel has had enough successes.';
  return run.success ? 'It is healthy.' : 'Its latest run failed, but its incident was closed.';
}

function runsOf({ last_run: run, last_failure_at: failedAt }: Job, latest: Inspected | undefined): Content {
  if (run === null) return false;
  const isSilent = failedAt !== null && (latest?.event.run.fired_at ?? '') < failedAt;
  return [
    html`<p>
      Its latest run, ${run.id}, ${run.success ? 'succeeded' : 'failed'} at ${moment(run.fired_at)}.
    </p>`,
    run.success &&
      failedAt !== null &&
      html`<p>
        It last failed at ${moment(failedAt)}.
        ${isSilent && "The kept history has no delivery since. A failure sends nothing while it is under a channel's threshold, or muted."}
      </p>`,
  ];
}

/** Every reason for silence that lies with the job rather than with a channel. */
function notesOn(
  job: Job,
  incident: Incident | undefined,
  latest: Inspected | undefined,
  byTenant: boolean,
): Content {
  const { muted_until: mutedUntil, last_refusal: refusal } = job;
  const refused =
    refusal &&
    note(
      isRefused(job) ? 'bad' : 'neutral',
      html`<p class="answer">
          A report of it was refused at ${moment(refusal.at)}, so that report told nobody.
        </p>
        <p>${text(refusal.reason.message, Infinity)}</p>`,
    );
  return [
    isRefused(job) && refused,
    note(
      toneOf(statusOf(job)),
      html`<p class="answer">${stateOf(job, incident)}</p>
        ${runsOf(job, latest)}`,
    ),
    mutedUntil !== null &&
      note(
        'warning',
        html`<p class="answer">${byTenant ? 'Its tenant' : 'It'} is muted until ${moment(mutedUntil)}.</p>
          <p>Runs are counted, and nothing new is sent but the recovery of a channel that was alerted.</p>`,
      ),
    !isRefused(job) && refused,
  ];
}

async function unknownPage({ lookups, query: { tenant } }: Visit, id: number): Promise<Page> {
  const isOwned = tenant !== undefined && (await lookups.exists({ kind: 'tenant', id: tenant }));
  const where = tenant === undefined ? 'without a tenant' : html`for the tenant “${text(tenant)}”`;
  const why = html`<p class="answer">It has never been reported ${where}, or not in the last 35 days.</p>
    <p>
      ${tenant !== undefined && !isOwned && 'There is no such tenant.'} Check that the scheduler reports its
      runs, or ${link(pathTo('/search', { id: String(id) }), 'look for its id in every tenant')}.
    </p>`;
  const kind = ['Cron job', isOwned && ofTenant(tenant)];
  const body = [heading({ kind, title: `Job ${id}`, status: badge('not reported') }), note('neutral', why)];
  return { title: `Job ${id}`, section: 'Jobs', status: 404, body };
}

export async function jobPage(visit: Visit): Promise<Page> {
  const { notifier, query } = visit;
  const [{ tenant, cursor }, id] = [query, parseJobId(query.id ?? '')];
  const { jobs, incidents, deliveries } = within(notifier, tenant);
  const [job, incident, listed, newest, owner] = await Promise.all([
    unlessMissing(jobs.get(id)),
    unlessMissing(incidents.get(id)),
    deliveries.list({ job: id, state: readChoice(query, 'state', deliveryStates), cursor }),
    deliveries.list({ job: id, limit: 1 }),
    tenant === undefined ? undefined : unlessMissing(notifier.tenants.get(tenant)),
  ]);
  const [latest] = await inspect(visit, newest.items);
  if (!job && !incident && !latest) return unknownPage(visit, id);

  const given = (job?.name ?? incident?.job_name ?? latest?.event.job.name ?? '').trim();
  const [name, target] = [given === '' ? `Job ${id}` : given, { tenant, job: String(id) }];
  const isMuted = Boolean(job?.muted_until);
  const byTenant = isMuted && job?.muted_until === owner?.muted_until;
  const actions = [
    job && !isMuted && askButton('mute', target, 'Mute'),
    isMuted && !byTenant && doButton('unmute', target, 'End the mute'),
    incident && askButton('close', target, 'Close the incident'),
  ];
  const bulk = latest && [
    link(pathTo('/replay', target), 'Replay failures…'),
    listed.items.some(({ state }) => state === 'pending') &&
      link(pathTo('/cancel', target), 'Cancel pending…'),
  ];
  return {
    title: name,
    section: 'Jobs',
    body: [
      heading({
        kind: [`Cron job ${id}`, ofTenant(tenant)],
        title: text(name),
        status: job && jobBadges(job),
        actions,
      }),
      job
        ? notesOn(job, incident, latest, byTenant)
        : note(
            'neutral',
            html`<p>
              No run of it has been reported in the last 35 days, so only the events below are known.
            </p>`,
          ),
      incident &&
        panel(
          'Who was told',
          await ruleTable(visit, incident, isMuted),
          html`<span>${counted(incident.failures, 'failed run')} since ${moment(incident.started_at)}</span>`,
        ),
      html`<div class="subheading">
        <h2>Timeline</h2>
        <div class="links">${bulk}</div>
      </div>`,
      tabs(PAGE, query, 'state', deliveryStates),
      listed.items.length === 0
        ? nothing('No delivery in the kept history matches.')
        : timeline(await inspect(visit, listed.items)),
      pager(PAGE, query, listed),
    ],
  };
}

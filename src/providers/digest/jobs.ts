import { isIncidentType, type EventType, type WebhookEvent } from '../../contract/event.js';
import { isReminder } from '../summary.js';
import type { State } from './states.js';

/** All that waits about one job. It is covered whole, so no later message can tell of an earlier state. */
export interface WaitingJob {
  indexes: number[];
  state: State;
  /** The event that decided the state. */
  current: WebhookEvent;
  counts: Record<EventType | 'test', number>;
  latestRunAt: string;
}

interface Tally extends Omit<WaitingJob, 'state' | 'current'> {
  first: WebhookEvent;
  incident?: WebhookEvent;
  everyRun?: WebhookEvent;
}

/** Every-run events keep no order, so their runs are compared. The contract's times sort as text. */
function ranBefore({ run }: WebhookEvent, { run: other }: WebhookEvent): boolean {
  return run.fired_at === other.fired_at ? run.id < other.id : run.fired_at < other.fired_at;
}

function record(tally: Tally, event: WebhookEvent, index: number): void {
  tally.indexes.push(index);
  if (event.run.fired_at > tally.latestRunAt) tally.latestRunAt = event.run.fired_at;
  tally.counts[event.test === true ? 'test' : event.type]++;
  if (event.test === true) return;
  if (isIncidentType(event.type)) tally.incident = event;
  else if (tally.everyRun === undefined || !ranBefore(event, tally.everyRun)) tally.everyRun = event;
}

function judge({ first, incident, everyRun, counts }: Tally): Pick<WaitingJob, 'state' | 'current'> {
  if (incident?.type === 'job.failed') {
    const wasTold = isReminder(incident) && counts['job.recovered'] === 0;
    return { state: wasTold ? 'stillFailing' : 'failing', current: incident };
  }
  if (everyRun?.type === 'job.run.failed' && !(incident && ranBefore(everyRun, incident))) {
    return { state: 'runFailed', current: everyRun };
  }
  if (incident)
    return { state: counts['job.failed'] > 0 ? 'failedAndRecovered' : 'recovered', current: incident };
  return everyRun ? { state: 'runSucceeded', current: everyRun } : { state: 'test', current: first };
}

/** One for each job, in the order of their first events. */
export function waitingJobs(events: readonly WebhookEvent[]): WaitingJob[] {
  const tallies = new Map<number, Tally>();
  for (const [index, event] of events.entries()) {
    const tally = tallies.get(event.job.id) ?? {
      first: event,
      indexes: [],
      counts: { 'job.failed': 0, 'job.recovered': 0, 'job.run.failed': 0, 'job.run.succeeded': 0, test: 0 },
      latestRunAt: '',
    };
    tallies.set(event.job.id, tally);
    record(tally, event, index);
  }
  return [...tallies.values()].map((tally) => {
    const { indexes, counts, latestRunAt } = tally;
    return { indexes, counts, latestRunAt, ...judge(tally) };
  });
}

import { parseReference, type ChannelReference } from '../store/channels/definition.js';
import type { EventType, WebhookEvent } from '../contract/event.js';
import { describeIssues } from '../contract/issues.js';
import type { DestinationPolicy } from '../egress/policy.js';
import { NotifyError } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import { shorten, toSeconds } from '../base/text.js';
import { readTraceparent } from '../base/tracing/traceparent.js';
import { eventMessageSchema, runReportSchema, type RunReport } from './schemas.js';

const MOST_NAME_LENGTH_KEPT = 500;

/** A delivery that a message may lead to. */
interface Candidate {
  event: WebhookEvent;
  channel: ChannelReference;
  /** Whether it goes only if the incident rules say so. */
  isConditional: boolean;
}

/** What the incident rules need to know of a run report. */
interface RunFacts {
  id: string;
  isSuccess: boolean;
  /** A failure of the same job follows this success in its batch. */
  isBeforeFailure?: true;
  firedAt: string;
  /** Kept with the incident, so set only for a failure. */
  jobName: string | undefined;
  rules: {
    channel: string;
    wantsFailed: boolean;
    threshold: number;
    repeatEvery: number | undefined;
    recoverAfter: number;
  }[];
}

/** All that can be worked out from a message without Redis. */
export interface Plan {
  tenant: Scope;
  traceparent?: string | undefined;
  jobId: number;
  channels: ChannelReference[];
  candidates: Candidate[];
  run?: RunFacts;
  isTest?: true;
}

function refuse(message: string): never {
  throw new NotifyError('invalid_message', message);
}

/** What a call's messages are read with. `scope` is set if the call is for one tenant alone. */
export interface Reading {
  policy: DestinationPolicy;
  enqueuedAt: number;
  scope?: Scope;
}

function tenantOf(named: string | null, scope: Scope): Scope {
  if (named !== null && scope !== undefined && named !== scope)
    refuse('tenant: is not the tenant that this call is for; make them the same, or leave it out.');
  return named ?? scope;
}

function planEvent(message: object, { policy, enqueuedAt, scope }: Reading): Plan {
  const { data, error } = eventMessageSchema.safeParse(message);
  if (error) refuse(describeIssues(error));
  const event: WebhookEvent = {
    ...data.event,
    version: '1',
    created_at: data.event.created_at ?? toSeconds(enqueuedAt),
  };
  const channels = data.channels.map((channel, index) =>
    parseReference(channel, policy, ['channels', index]),
  );
  return {
    tenant: tenantOf(data.tenant, scope),
    traceparent: readTraceparent(data.traceparent),
    jobId: event.job.id,
    channels,
    candidates: channels.map((channel) => ({ event, channel, isConditional: false })),
  };
}

/** A function of job, run and type alone, so that a repeated report gives the same id and body. */
function eventOf({ job, run }: RunReport, type: EventType): WebhookEvent {
  const id = `evt_${job.id}_${run.id}_${type.slice('job.'.length).replace('.', '_')}`;
  return { version: '1', id, type, created_at: run.fired_at, job, run };
}

function planRun(message: object, { policy, scope }: Reading): Plan {
  const { data: report, error } = runReportSchema.safeParse(message);
  if (error) refuse(describeIssues(error));
  const { job, run } = report;
  const tenant = tenantOf(report.tenant, scope);
  const rules = report.notify.map((rule, index) => ({
    ...rule,
    channel: parseReference(rule.channel, policy, ['notify', index, 'channel']),
  }));
  const candidatesFor = (type: EventType, isConditional: boolean): Candidate[] => {
    const event = eventOf(report, type);
    return rules
      .filter(({ on }) => on.includes(type))
      .map(({ channel }) => ({ event, channel, isConditional }));
  };
  return {
    tenant,
    traceparent: readTraceparent(report.traceparent),
    jobId: job.id,
    channels: rules.map(({ channel }) => channel),
    candidates: [
      ...candidatesFor(run.success ? 'job.recovered' : 'job.failed', true),
      ...candidatesFor(run.success ? 'job.run.succeeded' : 'job.run.failed', false),
    ],
    run: {
      id: String(run.id),
      isSuccess: run.success,
      firedAt: run.fired_at,
      jobName: run.success ? undefined : shorten(job.name, MOST_NAME_LENGTH_KEPT),
      rules: rules
        .filter(({ on }) => on.includes('job.failed') || on.includes('job.recovered'))
        .map(({ channel, on, threshold, repeat_every, recover_after }) => ({
          channel: nameIn(tenant, channel.id ?? ''),
          wantsFailed: on.includes('job.failed'),
          threshold,
          recoverAfter: recover_after,
          repeatEvery: repeat_every ?? undefined,
        })),
    },
  };
}

/** Reads one message that is plain JSON, or throws `invalid_message`. */
export function planMessage(message: unknown, reading: Reading): Plan {
  if (typeof message === 'string')
    refuse('The message is a string. Send the object itself, not its JSON text.');
  if (typeof message === 'object' && message !== null) {
    if ('event' in message || 'channels' in message) return planEvent(message, reading);
    if ('run' in message || 'notify' in message) return planRun(message, reading);
  }
  return refuse('A message must be an object with event and channels, or one with job, run and notify.');
}

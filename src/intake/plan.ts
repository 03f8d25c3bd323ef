import type { z } from 'zod';
import { parseReference, type ChannelReference } from '../store/channels/definition.js';
import { isSuccessType, type EventType, type WebhookEvent } from '../contract/event.js';
import { check, describeIssues, formatPath, joinLines, nameOf } from '../contract/issues.js';
import type { DestinationPolicy } from '../egress/policy.js';
import { NotifyError } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import { shorten, toSeconds } from '../base/text.js';
import { readTraceparent } from '../base/tracing/traceparent.js';
import { isRecord, readLeniently, resembles, type Omissions } from './lenient.js';
import { FEW_CHANNELS, MOST_CHANNELS_PER_MESSAGE } from './limits.js';
import { readRule } from './rules.js';
import {
  eventMessageSchema,
  jobFields,
  messageTenant,
  runFields,
  runReportSchema,
  type RunReport,
} from './schemas.js';
import { dropUnfitExtras } from './trim-event.js';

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
  omissions?: Omissions;
}

function refuse(message: string): never {
  throw new NotifyError('invalid_message', message);
}

/** What a call's messages are read with. `scope` is set if the call is for one tenant alone. */
export interface Reading {
  policy: DestinationPolicy;
  enqueuedAt: number;
  scope?: Scope;
  /** The messages before it have used up the call's definitions. */
  isCrowded: boolean;
}

type Fields = Record<string, unknown>;

/** It has a default, but is never left out: without it, a channel's id would be another customer's. */
function tenantOf(message: Fields, scope: Scope): Scope {
  const { data: named, error } = check(messageTenant, message.tenant);
  if (error) refuse(describeIssues(error, ['tenant']));
  // So that it is not read twice.
  message.tenant = undefined;
  if (named !== null && scope !== undefined && named !== scope)
    refuse('tenant: is not the tenant that this call is for; make them the same, or leave it out.');
  const isMeant = (key: string): boolean =>
    key !== 'tenant' && (/tenant/i.test(key) || resembles(key, 'tenant'));
  const misspelt = (named ?? scope) === undefined ? Object.keys(message).find(isMeant) : undefined;
  if (misspelt !== undefined)
    refuse(
      `${nameOf(misspelt)}: is not a known field, and leaves in doubt whose channels are meant; write tenant.`,
    );
  return named ?? scope;
}

function read<Output>(schema: z.ZodType<Output>, message: Fields, omissions: Omissions): Output {
  const result = readLeniently(schema, message, omissions);
  return 'causes' in result ? refuse(joinLines(result.causes)) : result.data;
}

function withinLimit(list: unknown[], name: string, isCrowded: boolean, omissions: Omissions): unknown[] {
  const most = isCrowded ? FEW_CHANNELS : MOST_CHANNELS_PER_MESSAGE;
  const advice = isCrowded
    ? '; the call has too many definitions and wrong rules, so send this again in another'
    : '';
  if (list.length > most)
    omissions.push(`${name}: has more than ${most} entries, and only the first ${most} are told${advice}`);
  return list.slice(0, most);
}

/** A job or run may be a whole row of a table, so a key of its own is named only if it seems to be one of ours. */
function noteMisspellings(given: unknown, known: object, root: string, omissions: Omissions): void {
  if (!isRecord(given)) return;
  const others = Object.keys(given).filter((key) => !Object.hasOwn(known, key));
  for (const name of others.length === 0 ? [] : Object.keys(known)) {
    const key = name in given ? undefined : others.find((other) => resembles(other, name));
    if (key !== undefined) omissions.push(`${formatPath([root, key])}: is not a known field; write ${name}`);
  }
}

function planEvent(message: Fields, { policy, enqueuedAt, scope, isCrowded }: Reading): Plan {
  const [tenant, omissions] = [tenantOf(message, scope), new Array<string>()];
  const data = read(eventMessageSchema, message, omissions);
  const event: WebhookEvent = {
    ...data.event,
    version: '1',
    created_at: data.event.created_at ?? toSeconds(enqueuedAt),
    run: { ...data.event.run, success: isSuccessType(data.event.type) },
  };
  dropUnfitExtras(event, omissions);
  const channels = withinLimit(data.channels, 'channels', isCrowded, omissions).map((channel, index) =>
    parseReference(channel, policy, ['channels', index]),
  );
  return {
    tenant,
    traceparent: readTraceparent(data.traceparent),
    jobId: event.job.id,
    channels,
    candidates: channels.map((channel) => ({ event, channel, isConditional: false })),
    omissions,
  };
}

/** A function of job, run and type alone, so that a repeated report gives the same id and body. */
function eventOf({ job, run }: RunReport, type: EventType): WebhookEvent {
  const id = `evt_${job.id}_${run.id}_${type.slice('job.'.length).replace('.', '_')}`;
  return { version: '1', id, type, created_at: run.fired_at, job, run };
}

function planRun(message: Fields, { policy, scope, isCrowded }: Reading): Plan {
  const [tenant, omissions] = [tenantOf(message, scope), new Array<string>()];
  noteMisspellings(message.job, jobFields, 'job', omissions);
  noteMisspellings(message.run, runFields, 'run', omissions);
  const report = read(runReportSchema, message, omissions);
  const { job, run } = report;
  const rules = withinLimit(report.notify, 'notify', isCrowded, omissions).map((rule, index) =>
    readRule(rule, index, policy, omissions),
  );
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
    omissions,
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

/** Reads what `toPlainJson` has made of one message, which it changes, or throws `invalid_message`. */
export function planMessage(message: unknown, reading: Reading): Plan {
  if (typeof message === 'string')
    refuse('The message is a string. Send the object itself, not its JSON text.');
  if (typeof message === 'symbol') refuse(`The message ${message.description ?? ''}.`);
  if (isRecord(message)) {
    if ('run' in message && 'notify' in message) return planRun(message, reading);
    if ('event' in message) return planEvent(message, reading);
    if ('run' in message || 'notify' in message) return planRun(message, reading);
    if ('channels' in message) return planEvent(message, reading);
  }
  return refuse('A message must be an object with event and channels, or one with job, run and notify.');
}

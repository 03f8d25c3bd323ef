import type { z } from 'zod';
import { parseDefinition } from '../store/channels/definition.js';
import { isSuccessType, type WebhookEvent } from '../contract/event.js';
import { check, describeIssues, formatPath, joinLines, nameOf } from '../contract/issues.js';
import type { DestinationPolicy } from '../egress/policy.js';
import { NotifyError } from '../base/errors.js';
import type { Scope } from '../base/names.js';
import { toSeconds } from '../base/text.js';
import { readTraceparent } from '../base/tracing/traceparent.js';
import { actionSchema, LONGEST_MUTE_DAYS, type Action } from './actions.js';
import { givenDefinition, nameChannel, type NamedChannel } from './given-definition.js';
import { isRecord, readLeniently, resembles, type Omissions } from './lenient.js';
import { FEW_CHANNELS, MOST_CHANNELS_PER_MESSAGE } from './limits.js';
import { incidentRules, readRule, type ReadRule } from './rules.js';
import {
  eventMessageSchema,
  jobFields,
  messageTenant,
  misspeltTenantIn,
  runFields,
  runReportSchema,
} from './schemas.js';
import { dropUnfitExtras } from './trim-event.js';

// A scheduler's clock may be a little ahead.
const LONGEST_MUTE_MS = LONGEST_MUTE_DAYS * 86_400_000 + 300_000;

/** All that can be worked out from a message without Redis. */
export interface Plan {
  tenant: Scope;
  traceparent?: string | undefined;
  /** Left out for an action on a tenant or a channel. */
  jobId: number | undefined;
  /** All that it names. */
  channels: NamedChannel[];
  /** For a report, its every-run event, from whose job and run the others are made too. */
  event?: WebhookEvent;
  /** Those that are sent `event`. */
  targets: NamedChannel[];
  /** Set for a report. */
  rules?: ReadRule[];
  action?: Action;
  isTest?: true;
  sealedLink?: string | undefined;
  omissions?: Omissions;
  /** Some of its channels were left out, as the call has too many copies. */
  isCutShort?: boolean;
}

/** The most deliveries that its own channels can have of it. */
export const copiesOf = ({ targets, rules }: Plan): number => targets.length + (rules?.length ?? 0);

/** As JSON: its event, or the job and run of a report. */
export function bodyOf({ event, rules }: Plan): string {
  return event ? JSON.stringify(rules ? { job: event.job, run: event.run } : event) : '';
}

function refuse(message: string): never {
  throw new NotifyError('invalid_message', message);
}

/** What a call's messages are read with. `scope` is set if the call is for one tenant alone. */
interface Reading {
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
  const misspelt = (named ?? scope) === undefined ? misspeltTenantIn(message) : undefined;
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
    nameChannel(channel, policy, ['channels', index], omissions),
  );
  return {
    tenant,
    traceparent: readTraceparent(data.traceparent),
    jobId: event.job.id,
    channels,
    event,
    targets: channels,
    omissions,
  };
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
  const type = run.success ? 'job.run.succeeded' : 'job.run.failed';
  return {
    tenant,
    traceparent: readTraceparent(report.traceparent),
    jobId: job.id,
    channels: rules.map(({ channel }) => channel),
    // Redis gives it its id, as only that knows whether another run has had this one's.
    event: { version: '1', id: '', type, created_at: run.fired_at, job, run },
    targets: rules.filter(({ on }) => on.includes(type)).map(({ channel }) => channel),
    rules: incidentRules(rules),
    omissions,
  };
}

function planAction(message: Fields, { policy, enqueuedAt, scope }: Reading): Plan {
  const tenant = tenantOf(message, scope);
  const { data, error } = check(actionSchema, {
    ...message,
    action: String(message.action).trim().toLowerCase(),
  });
  if (error) refuse(describeIssues(error));
  const jobId = 'job' in data ? data.job?.id : undefined;
  const plan = { tenant, traceparent: readTraceparent(data.traceparent), jobId, channels: [], targets: [] };
  if (data.action === 'close') return { ...plan, action: { name: 'close' } };
  if (data.action !== 'mute') {
    const omissions: Omissions = [];
    const channel =
      data.action === 'put_channel'
        ? (givenDefinition(data.channel, policy, ['channel'], omissions) ??
          parseDefinition(data.channel, policy, ['channel']))
        : { id: data.channel };
    return { ...plan, channels: [channel], action: { name: data.action }, omissions };
  }
  if (jobId === undefined && tenant === undefined)
    refuse('job: is missing; send the job or the tenant to mute.');
  if ((data.until ?? 0) > enqueuedAt + LONGEST_MUTE_MS)
    refuse(`until: is more than ${LONGEST_MUTE_DAYS} days ahead; send an earlier time.`);
  return { ...plan, action: { name: 'mute', endsAt: Math.ceil((data.until ?? 0) / 1000) } };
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
    if ('action' in message) return planAction(message, reading);
  }
  return refuse(
    'A message must be an object with event and channels, with job, run and notify, or with action.',
  );
}

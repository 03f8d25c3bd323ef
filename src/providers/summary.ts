import { STATUS_CODES } from 'node:http';
import {
  fallbackSchema,
  incidentSchema,
  isSuccessType,
  type EventType,
  type WebhookEvent,
} from '../contract/event.js';
import { shorten, shortenMiddle, counted } from '../base/text.js';
import { formatDuration } from './chat/duration.js';
import { toLink, type Link } from './chat/link.js';
import { readable, readableLine } from './chat/text.js';
import { describeTime } from './chat/time.js';
import { footOf, type Foot } from './foot.js';
import { maskForJob } from './job-secrets.js';
import type { Origin } from './provider.js';
import type { Reader } from './reader.js';

/** What every message for people says. `name`, `error`, `fallback`, `link` and `eventId` are users' text, not yet escaped. */
export interface Summary {
  tone: 'bad' | 'good' | 'test';
  icon: string;
  outcome: string;
  /** The job's. A confirmation is about none. */
  name: string | null;
  /** A sentence that puts the run in context. */
  note: string | null;
  error: string | null;
  /** Why this channel is told in another's place. */
  fallback: string | null;
  facts: { label: string; value: string }[];
  link: (Link & { label: string }) | null;
  eventId: string;
  foot: Foot;
}

type Heading = Pick<Summary, 'tone' | 'icon' | 'outcome'>;

// About a phone's screenful. With the longest link it is still within every provider's limit.
const LONGEST_NAME = 200;
export const LONGEST_ERROR = 1000;
const [LONGEST_CHANNEL, LONGEST_REASON] = [40, 120];

// The icons differ in shape, not only in colour.
const HEADINGS: Readonly<Record<EventType, Heading>> = {
  'job.failed': { tone: 'bad', icon: '🚨', outcome: 'Job failed' },
  'job.recovered': { tone: 'good', icon: '✅', outcome: 'Job recovered' },
  'job.run.failed': { tone: 'bad', icon: '❌', outcome: 'Run failed' },
  'job.run.succeeded': { tone: 'good', icon: '🟢', outcome: 'Run succeeded' },
};
const REMINDER_HEADING: Heading = { tone: 'bad', icon: '🚨', outcome: 'Job still failing' };
const TEST_HEADING: Heading = { tone: 'test', icon: '🧪', outcome: 'Test message' };
const TEST_NOTE = 'This is only a test of the channel. The run below is a sample, and needs no action.';
const CONFIRMATION = {
  tone: 'test',
  icon: '🔔',
  outcome: 'Confirm that you want these alerts',
  name: null,
  note: 'Someone asked for alerts about their scheduled jobs to be sent here. If you do not want them, ignore this message.',
  error: null,
  fallback: null,
} as const;

/** From an incident's start to its end, or to the event's run. */
export function downtimeMs(
  { run }: WebhookEvent,
  incident: { started_at: string; ended_at?: string | undefined },
): number {
  return Date.parse(incident.ended_at ?? run.fired_at) - Date.parse(incident.started_at);
}

export function isReminder({ type, incident }: WebhookEvent): boolean {
  return type === 'job.failed' && incidentSchema.safeParse(incident).data?.reminder === true;
}

/** Why a fallback is told. It has users' text. */
export function describeFallback({ fallback, job }: WebhookEvent): string | undefined {
  const data = fallback === undefined ? undefined : fallbackSchema.safeParse(fallback).data;
  if (data === undefined) return undefined;
  const line = (text: string, most: number): string =>
    shorten(readableLine(maskForJob(job.url)(text)) ?? '', most);
  const channel = line(`${data.channel_type} channel ${data.channel_id}`, LONGEST_CHANNEL);
  return `Sent here because the ${channel} could not be told: ${line(data.reason, LONGEST_REASON)}`;
}

function describeIncident(event: WebhookEvent, timezone: string | undefined): string | null {
  const { type, incident } = event;
  const { data } = incidentSchema.safeParse(incident);
  if (data === undefined) return null;
  const failures =
    counted(data.failures, 'failure') + (data.failures > 1 && data.in_a_row === undefined ? ' in a row' : '');
  if (isReminder(event))
    return `Reminder: it has been failing since ${describeTime(data.started_at, timezone)}, with ${failures}.`;
  if (!isSuccessType(type)) return `${failures} so far.`;
  const downMs = downtimeMs(event, data);
  return downMs > 0 ? `Was down for ${formatDuration(downMs)}, with ${failures}.` : `Back after ${failures}.`;
}

export function describeStatus(status: number | null): string {
  return status === null ? 'no response' : `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

export function summarise(event: WebhookEvent, origin: Origin, reader: Reader = {}): Summary {
  const { id: eventId, job, run } = event;
  const foot = footOf(origin, reader);
  if (origin.confirmUrl !== undefined) {
    const link = { address: origin.confirmUrl, isClickable: true, label: 'Confirm these alerts' };
    return { ...CONFIRMATION, facts: [], link, eventId, foot };
  }
  const history = toLink(job.history_url);
  const isTest = event.test === true;
  const mask = maskForJob(job.url);
  const [error, fallback] = [readable(mask(run.error ?? '')), describeFallback(event) ?? null];
  const room = LONGEST_ERROR - (fallback?.length ?? 0);
  const heading = isReminder(event) ? REMINDER_HEADING : HEADINGS[event.type];
  return {
    ...(isTest ? TEST_HEADING : heading),
    name: shorten(readableLine(mask(job.name)) ?? `job ${job.id}`, LONGEST_NAME),
    note: isTest ? TEST_NOTE : describeIncident(event, reader.timezone),
    error: error && shortenMiddle(error, room),
    fallback,
    facts: [
      { label: 'HTTP status', value: describeStatus(run.http_status) },
      { label: 'Duration', value: run.duration_ms === null ? 'unknown' : formatDuration(run.duration_ms) },
      { label: 'Ran at', value: describeTime(run.fired_at, reader.timezone) },
    ],
    link: history && { ...history, label: 'View run history' },
    eventId,
    foot,
  };
}

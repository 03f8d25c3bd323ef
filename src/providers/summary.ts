import { STATUS_CODES } from 'node:http';
import {
  fallbackSchema,
  incidentSchema,
  isSuccessType,
  type EventType,
  type WebhookEvent,
} from '../contract/event.js';
import { shorten, shortenMiddle } from '../base/text.js';
import { count, formatDuration } from './chat/duration.js';
import { toLink, type Link } from './chat/link.js';
import { readable, readableLine } from './chat/text.js';
import { maskForJob } from './job-secrets.js';

/** What every chat message says. `name`, `error`, `link` and `eventId` are users' text, not yet escaped. */
export interface Summary {
  tone: 'bad' | 'good' | 'test';
  icon: string;
  outcome: string;
  name: string;
  /** A sentence that puts the run in context. */
  note: string | null;
  error: string | null;
  facts: { label: string; value: string }[];
  link: Link | null;
  eventId: string;
}

type Heading = Pick<Summary, 'tone' | 'icon' | 'outcome'>;

// About a phone's screenful. With the longest link it is still within every provider's limit.
const LONGEST_NAME = 200;
const LONGEST_ERROR = 1000;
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

/** Why a fallback is told. It has users' text, and so goes with the error. */
export function describeFallback({ fallback, job }: WebhookEvent): string | undefined {
  const data = fallback === undefined ? undefined : fallbackSchema.safeParse(fallback).data;
  if (data === undefined) return undefined;
  const line = (text: string, most: number): string =>
    shorten(readableLine(maskForJob(job.url)(text)) ?? '', most);
  const channel = line(`${data.channel_type} channel ${data.channel_id}`, LONGEST_CHANNEL);
  return `Sent here because the ${channel} could not be told: ${line(data.reason, LONGEST_REASON)}`;
}

function describeIncident(event: WebhookEvent): string | null {
  const { type, incident } = event;
  const { data } = incidentSchema.safeParse(incident);
  if (data === undefined) return null;
  const failures =
    count(data.failures, 'failure') + (data.failures > 1 && data.in_a_row === undefined ? ' in a row' : '');
  if (isReminder(event))
    return `Reminder: it has been failing since ${describeTime(data.started_at)}, with ${failures}.`;
  if (!isSuccessType(type)) return `${failures} so far.`;
  const downMs = downtimeMs(event, data);
  return downMs > 0 ? `Was down for ${formatDuration(downMs)}, with ${failures}.` : `Back after ${failures}.`;
}

export function describeTime(time: string): string {
  return time.replace('T', ' ').replace('Z', ' UTC');
}

export function describeStatus(status: number | null): string {
  return status === null ? 'no response' : `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

export function summarise(event: WebhookEvent): Summary {
  const { job, run } = event;
  const isTest = event.test === true;
  const mask = maskForJob(job.url);
  const [error, fallback] = [readable(mask(run.error ?? '')), describeFallback(event)];
  const room = LONGEST_ERROR - (fallback === undefined ? 0 : fallback.length + 2);
  const heading = isReminder(event) ? REMINDER_HEADING : HEADINGS[event.type];
  return {
    ...(isTest ? TEST_HEADING : heading),
    name: shorten(readableLine(mask(job.name)) ?? `job ${job.id}`, LONGEST_NAME),
    note: isTest ? TEST_NOTE : describeIncident(event),
    error: [error && shortenMiddle(error, room), fallback].filter(Boolean).join('\n\n') || null,
    facts: [
      { label: 'HTTP status', value: describeStatus(run.http_status) },
      { label: 'Duration', value: run.duration_ms === null ? 'unknown' : formatDuration(run.duration_ms) },
      { label: 'Ran at', value: describeTime(run.fired_at) },
    ],
    link: toLink(job.history_url),
    eventId: event.id,
  };
}

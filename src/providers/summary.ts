import { STATUS_CODES } from 'node:http';
import { incidentSchema, isSuccessType, type EventType, type WebhookEvent } from '../contract/event.js';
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

// The icons differ in shape, not only in colour.
const HEADINGS: Readonly<Record<EventType, Heading>> = {
  'job.failed': { tone: 'bad', icon: '🚨', outcome: 'Job failed' },
  'job.recovered': { tone: 'good', icon: '✅', outcome: 'Job recovered' },
  'job.run.failed': { tone: 'bad', icon: '❌', outcome: 'Run failed' },
  'job.run.succeeded': { tone: 'good', icon: '🟢', outcome: 'Run succeeded' },
};
const TEST_HEADING: Heading = { tone: 'test', icon: '🧪', outcome: 'Test message' };
const TEST_NOTE = 'This is only a test of the channel. The run below is a sample, and needs no action.';

/** From an incident's start to the event's run. */
export function downtimeMs({ run }: WebhookEvent, incident: { started_at: string }): number {
  return Date.parse(run.fired_at) - Date.parse(incident.started_at);
}

function describeIncident(event: WebhookEvent): string | null {
  const { type, incident } = event;
  const { data } = incidentSchema.safeParse(incident);
  if (data === undefined) return null;
  const failures = count(data.failures, 'failure') + (data.failures > 1 ? ' in a row' : '');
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
  const error = readable(mask(run.error ?? ''));
  return {
    ...(isTest ? TEST_HEADING : HEADINGS[event.type]),
    name: shorten(readableLine(mask(job.name)) ?? `job ${job.id}`, LONGEST_NAME),
    note: isTest ? TEST_NOTE : describeIncident(event),
    error: error === null ? null : shortenMiddle(error, LONGEST_ERROR),
    facts: [
      { label: 'HTTP status', value: describeStatus(run.http_status) },
      { label: 'Duration', value: run.duration_ms === null ? 'unknown' : formatDuration(run.duration_ms) },
      { label: 'Ran at', value: describeTime(run.fired_at) },
    ],
    link: toLink(job.history_url),
    eventId: event.id,
  };
}

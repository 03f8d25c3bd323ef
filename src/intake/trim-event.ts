import { eventSchema, type WebhookEvent } from '../contract/event.js';
import { formatPath } from '../contract/issues.js';
import { shortenMiddle } from '../base/text.js';
import type { Omissions } from './lenient.js';
import { findCredentials } from './misplaced.js';

// As much of a text as people are ever shown.
const SHORT_TEXT = 1000;
const HOLDS_CREDENTIALS =
  "holds a channel's URL or secret, and an event is shown and sent as it is; put channels beside event, not inside it";

interface Field {
  owner: Record<string, unknown>;
  key: string;
  /** Its path from the event. */
  path: string[];
}

const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify([value])) - 2;

/** The producer's own fields, which pass through to the receiver. */
function extrasOf(event: WebhookEvent): Field[] {
  const within = (owner: Field['owner'], known: object, ...root: string[]): Field[] =>
    Object.keys(owner)
      .filter((key) => !Object.hasOwn(known, key))
      .map((key) => ({ owner, key, path: [...root, key] }));
  const { shape } = eventSchema;
  return [
    ...within(event, shape),
    ...within(event.job, shape.job.shape, 'job'),
    ...within(event.run, shape.run.shape, 'run'),
  ];
}

/** Deletes the extra fields that cannot be sent on. */
export function dropUnfitExtras(event: WebhookEvent, omissions: Omissions): void {
  if (extrasOf(event).length === 0) return;
  function dropWhere(problemOf: (field: Field) => string | undefined): void {
    for (const field of extrasOf(event)) {
      const problem = problemOf(field);
      if (problem === undefined) continue;
      omissions.push(`${formatPath(['event', ...field.path])}: ${problem}`);
      Reflect.deleteProperty(field.owner, field.key);
    }
  }
  dropWhere(({ owner, key }) => {
    const value = owner[key];
    if (typeof value === 'symbol') return value.description;
    return findCredentials({ [key]: value }) && HOLDS_CREDENTIALS;
  });
  // The job or the run may itself be a definition, with its parts among these fields.
  if (findCredentials(event)) dropWhere(() => HOLDS_CREDENTIALS);
}

/** Makes an event fit, its largest field first, and gives its size. A URL that is cut would mislead, so it is emptied. */
export function trimEvent(event: WebhookEvent, mostBytes: number, omissions: Omissions): number {
  let bytes = sizeOf(event);
  if (bytes <= mostBytes) return bytes;
  const { job, run } = event;
  const fields: (Field & { less?: string })[] = [
    ...extrasOf(event),
    { owner: job, key: 'name', path: ['job', 'name'], less: shortenMiddle(job.name, SHORT_TEXT) },
    { owner: run, key: 'error', path: ['run', 'error'], less: shortenMiddle(run.error ?? '', SHORT_TEXT) },
    ...['url', 'history_url'].map((key) => ({ owner: job, key, path: ['job', key], less: '' })),
  ];
  const savings = fields.map((field) => {
    const { owner, key, less } = field;
    return { ...field, saved: sizeOf(owner[key]) - (less === undefined ? -sizeOf(key) : sizeOf(less)) };
  });
  const advice = `an event that goes to these channels, in this call, holds ${Math.floor(mostBytes / 1000)} kB`;
  for (const { owner, key, path, less, saved } of savings.sort((left, right) => right.saved - left.saved)) {
    // A field of ordinary size stays, even if the event then is a little over.
    if (bytes <= mostBytes || (less !== undefined && saved < SHORT_TEXT)) continue;
    if (less === undefined) Reflect.deleteProperty(owner, key);
    else owner[key] = less;
    omissions.push(`${formatPath(path)}: is too large, and was ${less ? 'cut' : 'left out'}; ${advice}`);
    bytes -= saved;
  }
  return bytes;
}

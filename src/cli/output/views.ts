import type { Page } from '../../base/page.js';
import type { Totals } from '../../operations/totals.js';
import type { Channel } from '../../store/channels/reads.js';
import type { Delivery } from '../../store/deliveries/history.js';
import { describeWait } from '../../store/deliveries/waiting.js';
import type { StoredChannel } from '../../operations/channels.js';
import { shorten, toSeconds, counted } from '../../base/text.js';
import { fields, table, type Cell } from './table.js';

export function describeReason(
  reason: { code: string; message: string } | null | undefined,
): string | undefined {
  return reason ? `${reason.message} (${reason.code})` : undefined;
}

export function describeTime(time: string): string {
  return toSeconds(Date.parse(time));
}

/** A column for the tenant comes first, if any item has one. */
export function describePage<Item extends object>(
  { items, next_cursor }: Page<Item>,
  noun: string,
  given: Record<string, (item: Item) => Cell>,
): string[] {
  if (items.length === 0) return [`No ${noun} found.`];
  const tenantOf = (item: Item): Cell => ('tenant' in item ? String(item.tenant) : null);
  const columns = items.some(tenantOf) ? { TENANT: tenantOf, ...given } : given;
  const rows = items.map((item) => Object.values(columns).map((cellOf) => cellOf(item)));
  const more = next_cursor === null ? [] : ['', `There are more: add --cursor ${next_cursor}`];
  return [...table([Object.keys(columns), ...rows]), ...more];
}

/** What the overview and a tenant's totals both show. */
export function totalsFields({ open_incidents, untold_incidents, channels }: Totals): Record<string, Cell> {
  return {
    'Jobs down': `${open_incidents} (${untold_incidents} of which nobody was told)`,
    Channels: Object.entries(channels)
      .map(([status, count]) => `${count} ${status}`)
      .join(', '),
  };
}

export function describeChannel(channel: Channel): string[] {
  const { id, type, status, status_since, reason, last_success_at, pending, signed, destination } = channel;
  const { health, last_failure: failure } = channel;
  return fields({
    Channel: id,
    Name: channel.name ?? undefined,
    Tenant: channel.tenant,
    Type: type,
    Status: status,
    Since: describeTime(status_since),
    Reason: describeReason(reason),
    Disabled: channel.disabled && channel.suspended ? 'yes, also by itself' : undefined,
    Health: status === 'disabled' ? `${health.status} since ${describeTime(health.since)}` : undefined,
    'Last failure': failure ? `${describeTime(failure.at)} ${describeReason(failure.reason)}` : undefined,
    'Last success': last_success_at === null ? 'never' : describeTime(last_success_at),
    Pending: pending,
    Destination: destination,
    Fallback: channel.fallback ?? undefined,
    Signed: signed ? 'yes' : 'no',
  });
}

export function describeStoredChannel(stored: StoredChannel): string[] {
  const { warning } = stored;
  return [
    ...describeChannel(stored),
    ...(warning ? ['', `Warning: it is stored, but its addresses are unchecked. ${warning.message}`] : []),
  ];
}

function verdictOf({ state, attempts, finished_at }: Delivery): string {
  const tries = attempts.length === 0 ? 'with no attempt' : `after ${counted(attempts.length, 'attempt')}`;
  const end = finished_at === null ? '' : ` at ${describeTime(finished_at)}`;
  if (state === 'delivered') return `Delivered${end}, ${tries}.`;
  if (state === 'failed') return `Not delivered: it failed${end}, ${tries}.`;
  return `Not delivered yet: it is pending, ${tries} so far.`;
}

function nextStepOf({ id, state, waiting, superseded, test }: Delivery): string | undefined {
  if (superseded) return 'Superseded: a later failure or recovery of this job has reached the channel.';
  if (state === 'failed' && !test)
    return `Mend the cause, then run: cronengine-notify deliveries replay ${id}`;
  if (state !== 'pending') return undefined;
  if (waiting === null) return 'It is being sent now.';
  return (
    describeWait(waiting) + (waiting.until === null ? '' : ` It is due at ${describeTime(waiting.until)}.`)
  );
}

function describeAttempts({ attempts }: Delivery): string[] {
  const rows = attempts.map(({ at, address, status, duration_ms, error, response }, index) => [
    index + 1,
    describeTime(at),
    address,
    status,
    `${duration_ms} ms`,
    (error?.message ?? 'Delivered.') + (response ? ` Response: ${shorten(response, 200)}` : ''),
  ]);
  return rows.length === 0 ? [] : ['', ...table([['#', 'AT', 'ADDRESS', 'HTTP', 'TOOK', 'RESULT'], ...rows])];
}

/** The answer comes first: whether it went out and, if not, why. */
export function describeDelivery(delivery: Delivery): string[] {
  const { id, state, event, channel_id, accepted_at, reason, test } = delivery;
  return [
    ...fields({
      Outcome: verdictOf(delivery),
      Reason: state === 'delivered' ? undefined : describeReason(reason),
      Next: nextStepOf(delivery),
      Delivery: test ? `${id} (a test send)` : id,
      Digest: delivery.digest_id,
      Event: `${event.id} (${event.type})`,
      Job: `${event.job.id} (${shorten(event.job.name, 200)})`,
      Channel: channel_id,
      'Fallback for': delivery.fallback_for,
      Tenant: delivery.tenant,
      Accepted: describeTime(accepted_at),
    }),
    ...describeAttempts(delivery),
  ];
}

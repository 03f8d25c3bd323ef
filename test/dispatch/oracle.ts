// The manual's rules, kept from what was accepted and answered alone. It says what must not start, what must not be
// left waiting, and how a delivery may end. Where the manual leaves a choice, it allows either.
import type { Outcome } from '../../src/providers/provider.js';
import { POSTPONED_MS } from './direct.js';

export const RULES = { channelSlots: 2, tenantSlots: 2, attempts: 4, backoffMs: 2000 };
const [FAILING_AFTER, PROVEN_MS, GONE_MS, PATIENCE_MS] = [5, 60_000, 300_000, 15_000];
const PACES_MS: Record<string, number> = { webhook: 0, slack: 1000, discord: 2000 };
// The clock creeps between an event and our note of it.
const [EARLY_MS, LATE_MS] = [5, 50];

export interface Definition {
  id: string;
  type: string;
  url: string;
  tenant?: string;
}

export const createChannel = (definition: Definition) => ({
  ...definition,
  definition,
  paceMs: PACES_MS[definition.type],
  edits: 0,
  failures: 0,
  succeededAt: -Infinity,
  /** Its last answer was a success, and it has not changed since. */
  isWell: false,
  failedAt: -Infinity,
  goneAt: -Infinity,
});
export type Channel = ReturnType<typeof createChannel>;

const fresh = () => ({
  state: 'waiting' as 'waiting' | 'in flight' | 'killed' | 'ended',
  /** `delivered`, or the code of its reason. */
  ending: undefined as string | undefined,
  since: Date.now(),
  retries: 0,
  dueAt: 0,
  /** Something has happened that lets it try before its backoff is over. */
  isHurried: false,
  editsAtStart: 0,
});

/** `job` is set for an alert or a recovery. */
export const createDelivery = (id: string, channel: Channel, job: number | undefined) => ({
  ...{ id, channel, job, wasKilled: false, attempts: 0 },
  ...fresh(),
});
export type Delivery = ReturnType<typeof createDelivery>;

const failing = (checks: Record<string, unknown>) => Object.keys(checks).filter((name) => checks[name]);

export function createOracle({ hasSmallPool }: { hasSmallPool: boolean }) {
  const deliveries: Delivery[] = [];
  const restsUntil = new Map<string, { least: number; most: number }>();

  const inState = (...states: Delivery['state'][]) =>
    deliveries.filter(({ state }) => states.includes(state));
  const ofSameJob = ({ id, job, channel }: Delivery) =>
    deliveries.filter((other) => job && other.job === job && other.channel === channel && other.id !== id);
  const hasOlder = (delivery: Delivery) =>
    ofSameJob(delivery).some(({ id, state }) => id < delivery.id && state !== 'ended');
  const hasNewer = (delivery: Delivery) => ofSameJob(delivery).some(({ id }) => id > delivery.id);
  const mayOvertake = (delivery: Delivery) =>
    Date.now() + EARLY_MS > delivery.since + PATIENCE_MS &&
    ofSameJob(delivery).some(
      ({ id, state, attempts }) => id < delivery.id && state !== 'ended' && attempts >= 3,
    );
  const restOf = ({ url }: Channel) => restsUntil.get(url) ?? { least: 0, most: 0 };

  function rest(channel: Channel, leastMs: number, mostMs = leastMs) {
    const { least, most } = restOf(channel);
    restsUntil.set(channel.url, {
      least: Math.max(least, Date.now() + leastMs),
      most: Math.max(most, Date.now() + mostMs),
    });
  }

  function hurry(channel: Channel) {
    for (const delivery of deliveries) if (delivery.channel === channel) delivery.isHurried = true;
  }

  /** Which limits these attempts would fill. */
  function crowds(channel: Channel, attempts: Delivery[], isProven: boolean) {
    const count = (isLike: (other: Channel) => boolean) =>
      attempts.filter((each) => isLike(each.channel)).length;
    return {
      'channel slots': count((other) => other === channel) >= (isProven ? RULES.channelSlots : 1),
      'tenant slots': channel.tenant && count(({ tenant }) => tenant === channel.tenant) >= RULES.tenantSlots,
      'one request at a paced destination': channel.paceMs > 0 && count(({ url }) => url === channel.url) > 0,
    };
  }

  return {
    deliveries,
    inState,

    /** The rules that an attempt would break by starting now. */
    forbids(delivery: Delivery) {
      const [{ channel }, now] = [delivery, Date.now() + EARLY_MS];
      return failing({
        'a second attempt with no retry, kill or replay': delivery.state !== 'waiting',
        order:
          ofSameJob(delivery).some((other) => other.state === 'in flight' && other.id < delivery.id) ||
          (hasOlder(delivery) && !mayOvertake(delivery)),
        ...crowds(channel, inState('in flight'), now < channel.succeededAt + PROVEN_MS + LATE_MS),
        'pace and Retry-After': now < restOf(channel).least,
        backoff: now < delivery.dueAt && !delivery.isHurried && !hasNewer(delivery),
        gone: now < channel.goneAt + GONE_MS,
      });
    },

    /** The rules that may be holding a delivery back. With none, it has to go. */
    excuses(delivery: Delivery) {
      const [{ channel }, now] = [delivery, Date.now() - LATE_MS];
      const attempts = inState('in flight', 'killed');
      const isProven = channel.isWell && Date.now() + LATE_MS < channel.succeededAt + PROVEN_MS;
      const lacksPool = ({ failures }: Channel) => hasSmallPool && failures > 0 && attempts.length > 0;
      return failing({
        order:
          hasOlder(delivery) ||
          ofSameJob(delivery).some((other) => other.state !== 'ended' && mayOvertake(other)),
        ...crowds(channel, attempts, isProven),
        'pace and Retry-After': now < restOf(channel).most,
        backoff: now < delivery.dueAt,
        failing: channel.failures >= FAILING_AFTER && now < channel.failedAt + RULES.backoffMs,
        pool: lacksPool(channel),
      });
    },

    /** The endings that the manual allows it by now. */
    endingsOf(delivery: Delivery) {
      if (delivery.ending) return [delivery.ending];
      return failing({
        http_status: delivery.retries >= RULES.attempts,
        channel_gone: Date.now() < delivery.channel.goneAt + GONE_MS + LATE_MS,
        superseded: ofSameJob(delivery).some(({ id, ending }) => id > delivery.id && ending === 'delivered'),
      });
    },

    /** It has had all its attempts, and none of them was free. */
    isSpent: (delivery: Delivery) =>
      delivery.retries >= RULES.attempts && !delivery.isHurried && !hasNewer(delivery),

    started(delivery: Delivery) {
      Object.assign(delivery, { state: 'in flight', editsAtStart: delivery.channel.edits });
    },

    answered(delivery: Delivery, outcome: Outcome) {
      const [{ channel }, now] = [delivery, Date.now()];
      const isCurrent = delivery.editsAtStart === channel.edits;
      const pauseMs = ('pauseMs' in outcome && outcome.pauseMs) || 0;
      rest(channel, Math.max(channel.paceMs, isCurrent ? pauseMs : 0), Math.max(channel.paceMs, pauseMs));
      delivery.state = 'waiting';
      delivery.attempts++;
      channel.isWell = outcome.kind === 'delivered' && isCurrent;
      if (outcome.kind === 'retry') {
        delivery.retries++;
        delivery.dueAt = now + Math.max(RULES.backoffMs, pauseMs);
        Object.assign(channel, { failures: channel.failures + 1, failedAt: now });
      } else if (outcome.kind === 'delivered') {
        delivery.ending = 'delivered';
        if (channel.failures >= FAILING_AFTER) hurry(channel);
        Object.assign(channel, { failures: isCurrent ? 0 : channel.failures, succeededAt: now });
      } else if (outcome.kind === 'gone') {
        delivery.ending = 'channel_gone';
        channel.goneAt = now;
      } else delivery.ending = 'http_status';
    },

    /** Nobody knows when its request ended, so the pace may count from now. */
    takenBack(delivery: Delivery) {
      Object.assign(delivery, { state: 'waiting', wasKilled: true });
      rest(delivery.channel, 0, delivery.channel.paceMs);
    },

    postponed(delivery: Delivery) {
      Object.assign(delivery, { state: 'waiting', dueAt: Date.now() + POSTPONED_MS });
      rest(delivery.channel, 0, delivery.channel.paceMs);
    },

    replayed: (delivery: Delivery) => Object.assign(delivery, fresh()),

    edited(channel: Channel) {
      Object.assign(channel, { edits: channel.edits + 1, failures: 0, isWell: false });
      hurry(channel);
    },
  };
}

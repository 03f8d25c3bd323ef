import type { BadChannel } from '../channels/definition.js';
import { isIncidentType } from '../contract/event.js';
import { DELIVERY_FORMAT, type DeliveryData } from '../deliveries/job.js';
import type { NewDelivery } from '../deliveries/queue.js';
import type { Store } from '../runtime/redis.js';
import type { Plan } from './plan.js';
import type { Receipt } from './receipt.js';
import { reserveScript, type Reservable, type Reserved } from './reserve.js';

function toReservable({ jobId, run, isTest, candidates }: Plan): Reservable {
  return {
    job: String(jobId),
    run,
    isTest,
    candidates: candidates.map(({ event, channel, isConditional }) => ({
      event: event.id,
      channel: channel.id ?? '',
      isOrdered: isIncidentType(event.type),
      isConditional,
      refusal: 'refusal' in channel ? channel.refusal : undefined,
    })),
  };
}

/** A run that sends a bad channel nothing still says so: better now than when the job is down. */
function idleBadChannels({ channels, candidates }: Plan, { reservations }: Reserved): BadChannel[] {
  return channels
    .filter((channel) => 'refusal' in channel)
    .filter((bad) => !candidates.some(({ channel }, index) => channel === bad && reservations[index]));
}

function settle(plan: Plan, reserved: Reserved, jobs: NewDelivery[]): Receipt[] {
  const receipts: Receipt[] = [];
  plan.candidates.forEach(({ event, channel, isConditional }, index) => {
    const reservation = reserved.reservations[index];
    if (!reservation) return;
    const { id, isRepeat, hasJob, refusal } = reservation;
    const data: DeliveryData = {
      format: DELIVERY_FORMAT,
      channel: channel.id ?? '',
      event: isConditional ? { ...event, incident: reserved.incident } : event,
    };
    if (refusal) data.refusal = refusal;
    if (plan.isTest) data.isTest = true;
    if (!hasJob) jobs.push({ id, data });
    const receipt: Receipt = {
      event_id: event.id,
      channel_id: channel.id,
      delivery_id: id,
      status: isRepeat ? 'duplicate' : 'queued',
    };
    receipts.push(refusal ? { ...receipt, status: 'rejected', reason: refusal } : receipt);
  });
  for (const { id, refusal } of idleBadChannels(plan, reserved)) {
    receipts.push({ event_id: null, channel_id: id, delivery_id: null, status: 'rejected', reason: refusal });
  }
  return receipts;
}

/** Intake's first write. It gives each plan's receipts, which hold only once the jobs have been added too. */
export async function reservePlans(
  store: Store,
  plans: readonly Plan[],
): Promise<{ receipts: Receipt[][]; jobs: NewDelivery[] }> {
  const reserved = await reserveScript(store, { messages: plans.map(toReservable) });
  const jobs: NewDelivery[] = [];
  const receipts = reserved.map((result, index) => (plans[index] ? settle(plans[index], result, jobs) : []));
  return { receipts, jobs };
}

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { WebhookEvent } from '../contract/event.js';
import { readDeliveries, type Delivery } from '../store/deliveries/history.js';
import { TEST_WAIT_MS } from '../dispatch/turn.js';
import type { Plan } from '../intake/plan.js';
import { queuePlans, receiptsOf } from '../intake/queue-plans.js';
import { NotifyError, RateLimitError } from '../base/errors.js';
import { nameIn, type Scope } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import { toSeconds } from '../base/text.js';
import type { Context } from './context.js';
import { readFleetStatus } from '../dispatch/fleet.js';

const POLL_MS = 50;
const LIMITS = { withinMs: 60_000, mostPerChannel: 10, mostPerTenant: 30 };

const countScript = defineScript<{ channel: string } & typeof LIMITS, number>(
  'operations/count-test',
  z.number(),
);

/** A test send skips the slots and the backoff, so it needs a limit of its own. Throws `rate_limited` past that. */
export async function countTest(store: Store, tenant: Scope, channelId: string): Promise<void> {
  const waitMs = await countScript(store, { channel: nameIn(tenant, channelId), ...LIMITS });
  const limit = `${LIMITS.mostPerChannel} a minute for a channel, and ${LIMITS.mostPerTenant} for a tenant`;
  if (waitMs > 0) throw new RateLimitError(`There were too many test sends: the limit is ${limit}.`, waitMs);
}

function testEvent(): WebhookEvent {
  const now = toSeconds(Date.now());
  return {
    version: '1',
    id: `evt_test_${randomUUID()}`,
    type: 'job.run.succeeded',
    created_at: now,
    job: {
      id: 0,
      name: 'Test notification',
      url: 'https://example.com/',
      history_url: 'https://cronengine.com/',
    },
    run: { id: 0, success: true, http_status: 200, duration_ms: 120, error: null, fired_at: now },
    test: true,
  };
}

export async function sendTest(context: Context, tenant: Scope, channelId: string): Promise<Delivery> {
  const { store, settings } = context;
  const { workers, deliveries } = await readFleetStatus(context);
  if (workers === 0 || deliveries.isPaused) {
    const cause = workers === 0 ? 'No worker is running' : 'The deliveries queue is paused';
    throw new NotifyError('unavailable', `${cause}, so the test cannot be sent.`);
  }
  await countTest(store, tenant, channelId);
  const [event, channel] = [testEvent(), { id: channelId }];
  const plan: Plan = {
    tenant,
    jobId: event.job.id,
    channels: [channel],
    event,
    targets: [channel],
    isTest: true,
  };
  const [result] = await queuePlans(store, [{ plan }], { mostPerChannel: settings.channelBacklog });
  const ids = receiptsOf(plan, result).flatMap(({ delivery_id }) => delivery_id ?? []);
  const deadline = performance.now() + TEST_WAIT_MS + settings.timeoutMs;
  while (performance.now() < deadline) {
    const [delivery] = await readDeliveries(store, ids);
    if (delivery === undefined) throw new NotifyError('not_found', 'The test send has been removed.');
    if (delivery.state !== 'pending') return { ...delivery, waiting: null };
    await sleep(POLL_MS);
  }
  throw new NotifyError(
    'unavailable',
    "No worker finished the test in time. See the workers' logs, or run doctor.",
  );
}

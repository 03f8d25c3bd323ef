import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { WebhookEvent } from '../contract/event.js';
import { expecting } from '../contract/fields.js';
import { linkField } from '../providers/reader.js';
import { typesThatPeopleRead } from '../providers/registry.js';
import type { Channel } from '../store/channels/reads.js';
import { readDeliveries, type Delivery } from '../store/deliveries/history.js';
import type { Plan } from '../intake/plan.js';
import { encodePlans, queuePlans, receiptsOf } from '../intake/queue-plans.js';
import { NotifyError } from '../base/errors.js';
import type { Scope } from '../base/names.js';
import { toSeconds } from '../base/text.js';
import type { Context } from './context.js';
import { parseRequest } from './requests.js';
import { countTest } from './test-limits.js';
import { readFleetStatus } from '../dispatch/fleet.js';

const POLL_MS = 50;

export const testOptionsSchema = z.strictObject(
  {
    // Not null or the empty string: a link that went missing must not send a customer's words to a stranger.
    confirm_url: linkField
      .optional()
      .describe('In place of the sample run, asks the reader to confirm the channel by following this link.'),
  },
  expecting('an object, such as {"confirm_url": "https://…"}'),
);

export type TestOptions = z.input<typeof testOptionsSchema>;

function testEvent(name: string, history_url: string): WebhookEvent {
  const now = toSeconds(Date.now());
  return {
    version: '1',
    id: `evt_test_${randomUUID()}`,
    type: 'job.run.succeeded',
    created_at: now,
    job: { id: 0, name, url: 'https://example.com/', history_url },
    run: { id: 0, success: true, http_status: 200, duration_ms: 120, error: null, fired_at: now },
    test: true,
  };
}

export async function sendTest(
  context: Context,
  tenant: Scope,
  { id: channelId, type }: Channel,
  options: unknown,
): Promise<Delivery> {
  const { store, keyring, settings } = context;
  const link = parseRequest(testOptionsSchema, options ?? {}).confirm_url;
  if (link !== undefined && !typesThatPeopleRead.includes(type)) {
    throw new NotifyError(
      'invalid_request',
      `confirm_url: a ${type} channel cannot show a link to confirm; leave it out. These can: ${typesThatPeopleRead.join(', ')}.`,
    );
  }
  const { workers, deliveries, testWaitMs } = await readFleetStatus(context);
  if (workers === 0 || deliveries.isPaused) {
    const cause = workers === 0 ? 'No worker is running' : 'The deliveries queue is paused';
    throw new NotifyError('unavailable', `${cause}, so the test cannot be sent.`);
  }
  await countTest(context, tenant, channelId);
  const event = testEvent(link ? 'Request to confirm' : 'Test notification', settings.brandUrl);
  const channel = { id: channelId };
  const plan: Plan = {
    tenant,
    jobId: event.job.id,
    channels: [channel],
    event,
    targets: [channel],
    isTest: true,
    sealedLink: link && keyring.seal(event.id, link),
  };
  const [result] = await queuePlans(store, encodePlans([{ plan }]), settings.channelBacklog);
  const ids = receiptsOf(plan, result).flatMap(({ delivery_id }) => delivery_id ?? []);
  const deadline = performance.now() + testWaitMs + settings.timeoutMs;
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

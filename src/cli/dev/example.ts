import { setTimeout as sleep } from 'node:timers/promises';
import type { WebhookEvent } from '../../contract/event.js';
import type { Receipt } from '../../intake/receipt.js';
import type { Notifier } from '../../operations/notifier.js';
import { codeOf } from '../../base/errors.js';
import { say } from './output.js';
import type { LocalReceiver } from './receiver.js';
import type { State } from './state.js';

export const DEV_CHANNEL = 'dev';
const POLL_MS = 100;
const WAIT_MS = 20_000;

export const exampleEvent: WebhookEvent = {
  version: '1',
  id: 'evt_1842',
  type: 'job.failed',
  created_at: '2026-07-25T08:09:10Z',
  job: {
    id: 7,
    name: 'Nightly invoice sync',
    url: 'https://example.com/tasks/invoices',
    history_url: 'https://cronengine.com/jobs/history?id=7',
  },
  run: {
    id: 9124,
    success: false,
    http_status: 503,
    duration_ms: 812,
    error: 'The endpoint returned HTTP 503.',
    fired_at: '2026-07-25T08:09:10Z',
  },
};

/**
 * Points `dev` at the new receiver, which is how the last run's pending deliveries find it. The example gets a
 * channel of its own at each start, so that it is no duplicate and waits behind nothing. Gives that channel's id.
 */
export async function storeChannels(
  { channels }: Notifier,
  receiver: LocalReceiver,
  { webhookSecret: secret, exampleChannel: previous }: State,
): Promise<string> {
  const id = `example-${Date.now().toString(36)}`;
  await channels.put({ id: DEV_CHANNEL, type: 'webhook', url: receiver.url, secret });
  await channels.put({ id, type: 'webhook', url: receiver.exampleUrl, secret });
  if (previous !== undefined) {
    await channels.delete(previous).catch((error: unknown) => {
      if (codeOf(error) !== 'not_found') throw error;
    });
  }
  return id;
}

/** Returns once the delivery has finished, has been asked to wait, or has taken too long. */
export async function settled(
  { deliveries }: Notifier,
  receipt: Receipt,
  signal: AbortSignal,
): Promise<void> {
  const deadline = performance.now() + WAIT_MS;
  while (performance.now() < deadline) {
    const { state, waiting } = await deliveries.get(receipt.delivery_id ?? '');
    if (state !== 'pending' || waiting?.reason === 'retry_after') return;
    await sleep(POLL_MS, undefined, { signal });
  }
  say('The example is still pending.');
}

export async function showExample(notifier: Notifier, channel: string, signal: AbortSignal): Promise<void> {
  say('', "Sending the contract's example:");
  for (const receipt of await notifier.enqueue({ event: exampleEvent, channels: [channel] }))
    await settled(notifier, receipt, signal);
}

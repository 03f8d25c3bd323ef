import type { Notifier } from '../../operations/notifier.js';
import { codeOf } from '../../base/errors.js';
import { toSeconds } from '../../base/text.js';
import { exampleEvent, settled } from './example.js';
import { say } from './output.js';
import type { LocalReceiver } from './receiver.js';

const TENANT = 'dev-example';

/** The last start's channels lead to a receiver that is gone. */
export async function forgetCustomer({ tenants }: Notifier): Promise<void> {
  await tenants.erase(TENANT).catch((error: unknown) => {
    if (codeOf(error) !== 'not_found') throw error;
  });
}

/** Leaves an open incident with one alert delivered, one waiting and one failed, for the console to explain. */
export async function showCustomer(
  notifier: Notifier,
  receiver: LocalReceiver,
  secret: string,
  signal: AbortSignal,
): Promise<void> {
  say('', `A job of the tenant "${TENANT}" goes down, and two of its three receivers refuse the alert:`);
  const urls = {
    'on-call': receiver.url,
    'busy-hook': receiver.refusingUrl('busy'),
    'moved-hook': receiver.refusingUrl('moved'),
  };
  const receipts = await notifier.tenant(TENANT).enqueue({
    job: exampleEvent.job,
    run: { ...exampleEvent.run, fired_at: toSeconds(Date.now()) },
    notify: Object.entries(urls).map(([id, url]) => ({
      channel: { id, type: 'webhook', url, secret },
      on: ['job.failed', 'job.recovered'],
    })),
  });
  for (const receipt of receipts) await settled(notifier, receipt, signal);
}

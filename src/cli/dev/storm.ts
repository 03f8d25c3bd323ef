import type { WebhookEvent } from '../../contract/event.js';
import type { Egress } from '../../egress/egress.js';
import type { Notifier } from '../../operations/notifier.js';
import { exampleEvent, settled } from './example.js';
import { say } from './output.js';
import type { LocalReceiver } from './receiver.js';

const CHAT = { id: 'example-chat', type: 'telegram', bot_token: '0:example', chat_id: '1', digest: true };
const JOBS = ['Invoices', 'Search index', 'Nightly backup', 'Newsletter', 'Exchange rates', 'Sitemap'];
const RECOVERED = 3;

/** The example chat's messages go to the local receiver, and never to its provider. */
export function withExampleChat(egress: Egress, receiver: LocalReceiver): Egress {
  return {
    ...egress,
    send(request, triedBefore) {
      const isExample = request.url.pathname.startsWith(`/bot${CHAT.bot_token}/`);
      return egress.send(isExample ? { ...request, url: new URL(receiver.chatUrl) } : request, triedBefore);
    },
  };
}

function eventOf(name: string, index: number, success: boolean): WebhookEvent {
  const id = 100 + index;
  const error = success ? null : 'Could not connect to the database.';
  return {
    ...exampleEvent,
    id: `evt_${Date.now()}_${id}_${success ? 'recovered' : 'failed'}`,
    type: success ? 'job.recovered' : 'job.failed',
    job: { ...exampleEvent.job, id, name, history_url: `https://cronengine.com/jobs/history?id=${id}` },
    run: { ...exampleEvent.run, success, http_status: success ? 200 : 503, error },
  };
}

/** Shows many events reaching a chat as one message. */
export async function showStorm(notifier: Notifier, signal: AbortSignal): Promise<void> {
  say(
    '',
    `${JOBS.length} jobs fail and ${RECOVERED} recover. With NOTIFY_DIGESTS=true, as we recommend, a chat reads:`,
  );
  const events = [
    ...JOBS.map((name, index) => eventOf(name, index, false)),
    ...JOBS.slice(0, RECOVERED).map((name, index) => eventOf(name, index, true)),
  ];
  const receipts = await notifier.enqueue(events.map((event) => ({ event, channels: [CHAT] })));
  for (const receipt of receipts) await settled(notifier, receipt, signal);
  await notifier.channels.delete(CHAT.id);
}

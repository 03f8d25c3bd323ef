import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import type { World } from '../../support/world.js';

export const SLOW_RETRIES = { NOTIFY_BACKOFF_BASE_MS: '600000', NOTIFY_BACKOFF_MAX_MS: '600000' };
export const HOSTILE = `<img src=x onerror=alert(1)>\u202e${'W'.repeat(150)}`;
export const SECRETS = ['path-credential-0123456789', 'signing-secret-0123456789', 'key-in-the-cron-url'];

let runs = 0;

/** Job 7 of the tenant acme is down. Of its channels, `told` knows, `down` awaits a retry, and HOSTILE refused. */
export async function stageIncident(world: World) {
  await world.startWorker();
  const acme = world.notifier.tenant('acme');
  const answers: Record<string, number> = { told: 200, down: 503, [HOSTILE]: 404 };
  const channels = Object.keys(answers).map((id, index) => {
    const path = `/${index}/${SECRETS[0]}`;
    world.receiver.on(
      path,
      (_request, response) => void response.writeHead(answers[id]).end(`${HOSTILE} at ${path}`),
    );
    return { id, type: 'webhook', url: world.receiver.url(path), secret: SECRETS[1] };
  });

  async function report(success: boolean) {
    const { job, run } = sampleEvent({
      type: success ? 'job.recovered' : 'job.failed',
      job: { name: HOSTILE, url: `https://example.com/?key=${SECRETS[2]}` },
      run: {
        id: ++runs,
        fired_at: Math.floor(Date.now() / 1000) + runs,
        ...(!success && { error: HOSTILE }),
      },
    });
    const receipts = await acme.enqueue({
      job,
      run,
      notify: channels.map((channel) => ({ channel, on: ['job.failed', 'job.recovered'] })),
    });
    const to = (channel: string) => receipts.find(({ channel_id }) => channel_id === channel)!;
    await Promise.all([world.finished(to('told')), world.finished(to(HOSTILE))]);
    const [delivered, pending, failed] = ['told', 'down', HOSTILE].map((channel) => to(channel).delivery_id!);
    await waitFor('the wait', async () =>
      ['backoff', 'order'].includes((await acme.deliveries.get(pending)).waiting?.reason ?? ''),
    );
    return { delivered, pending, failed, event: to('told').event_id! };
  }

  return { acme, answers, report, ...(await report(false)) };
}

import { expect, test } from '@jest/globals';
import { createCertificate } from '../support/certificates.js';
import { sampleEvent } from '../support/events.js';
import { startReceiver } from '../support/receiver.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

test('a wrong or untrusted certificate is refused even with NODE_TLS_REJECT_UNAUTHORIZED=0', async () => {
  const world = await createWorld({ NODE_TLS_REJECT_UNAUTHORIZED: '0', NOTIFY_MAX_ATTEMPTS: '2' });
  const untrusted = await startReceiver(await createCertificate());
  world.onEnd(untrusted.stop);
  await world.spawnWorker();
  const channels = [
    world.webhook('trusted'),
    world.webhook('wrong name', { url: world.receiver.url('/wrong', 'another-name.test') }),
    world.webhook('untrusted', { url: untrusted.url('/') }),
  ];
  const receipts = await world.notifier.enqueue({ event: sampleEvent(), channels });
  expect(await Promise.all(receipts.map((receipt) => world.finished(receipt)))).toMatchObject([
    { state: 'delivered' },
    { state: 'failed', reason: { code: 'tls_error', message: expect.stringContaining('for another name') } },
    { state: 'failed', reason: { code: 'tls_error', message: expect.stringContaining('self-signed') } },
  ]);
  expect([world.receiver.requests.length, untrusted.requests.length]).toEqual([1, 0]);
});

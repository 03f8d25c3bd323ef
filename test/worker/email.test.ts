import { expect, test } from '@jest/globals';
import { LONG_BACKOFF, send } from '../dispatch/support.js';
import { failed, range } from '../providers/digest/digesting.js';
import { sampleEvent } from '../support/events.js';
import { freePort } from '../support/ports.js';
import { RELAY_PASSWORD, relaySettings, startRelay } from '../support/stand-ins/email.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { allThatIsShown, postponed, reported } from './outage.js';

const createWorld = useWorld();
const ONE_ATTEMPT = { ...LONG_BACKOFF, NOTIFY_MAX_ATTEMPTS: '1' };
const mailbox = (id: number | string) => ({ id, type: 'email', to: `person-${id}@customer.test` });

async function setUp(settings = {}) {
  const world = await createWorld(settings);
  const relay = await startRelay(world.certificate);
  world.onEnd(relay.stop);
  return { world, relay, start: () => world.startWorker(relay.environment) };
}

test('a mail has both parts and one recipient, whatever the job is called, and the same id on a retry', async () => {
  const { world, relay, start } = await setUp();
  await start();
  relay.script(mailbox(1).to, { status: 451, at: 'DATA' });
  const name = 'Счета =?utf-8?q?x?=\r\nBcc: other@customer.test\r\n\r\n<img src=x>';
  const error = 'First\r\n.\r\nRCPT TO:<other@customer.test>';
  const event = sampleEvent({ job: { name }, run: { error } });
  const [receipt] = await world.notifier.enqueue({ event, channels: [mailbox(1)] });
  expect((await world.finished(receipt)).attempts).toMatchObject([
    { status: 250, error: null, address: null },
  ]);

  const [{ mail, recipients, text }] = relay.accepted;
  expect(recipients).toEqual([mailbox(1).to]);
  expect(mail.subject).toBe('🚨 Job failed: Счета =?utf-8?q?x?= Bcc: other@customer.test <img src=x>');
  expect(text).toContain('First\n.\nRCPT TO:<other@customer.test>');
  expect(mail.from?.value).toEqual([{ name: 'CronEngine', address: 'alerts@cronengine.test' }]);
  expect(mail.headers.get('content-type')).toMatchObject({ value: 'multipart/alternative' });
  expect(mail.headers.get('auto-submitted')).toBe('auto-generated');
  expect(mail.headers.has('bcc')).toBe(false);
  expect(mail.messageId).toMatch(/^<\w+@cronengine\.test>$/);
  expect(relay.offered.map(({ messageId }) => messageId)).toEqual([mail.messageId, mail.messageId]);
  expect(relay.state.connections).toBe(1);
});

test('a recovery threads under its own failure, for each tenant and channel', async () => {
  const { world, relay, start } = await setUp();
  await start();
  const events = (['job.failed', 'job.run.succeeded', 'job.recovered'] as const).map((type) =>
    sampleEvent({ type }),
  );
  const owners = [undefined, 'a', 'b'].flatMap((tenant) => [1, 2].map((id) => ({ tenant, id })));
  const addressOf = ({ tenant, id }) => `${tenant}-${id}@customer.test`;
  await world.notifier.enqueue(
    owners.flatMap(({ tenant, id }) =>
      events.map((event) => ({
        tenant,
        event,
        channels: [{ id, type: 'email', to: addressOf({ tenant, id }) }],
      })),
    ),
  );
  await world.drained();
  expect(new Set(relay.accepted.map(({ mail }) => mail.messageId)).size).toBe(18);
  for (const owner of owners) {
    const [failure, recovery] = ['Job failed', 'Job recovered'].map(
      (words) =>
        relay.accepted.find(({ target, preview }) => target === addressOf(owner) && preview.includes(words))!
          .mail,
    );
    expect(recovery).toMatchObject({ inReplyTo: failure.messageId, references: failure.messageId });
  }
});

test('a refused address makes its channel failing, and is not tried again', async () => {
  const { world, relay, start } = await setUp();
  await start();
  relay.script('*', { status: 550, body: `No such user for ${RELAY_PASSWORD}` });
  const [receipt] = await send(world, mailbox(1));
  expect(await world.finished(receipt)).toMatchObject({
    reason: { code: 'smtp_error', message: expect.stringContaining('No such user for [hidden]') },
    attempts: [{ status: 550 }],
  });
  expect(await world.notifier.channels.get(1)).toMatchObject({
    status: 'failing',
    destination: 'p…@customer.test',
  });
});

test('a storm is one digest', async () => {
  const { world, relay, start } = await setUp({ NOTIFY_DIGESTS: 'true' });
  await world.notifier.enqueue(range(30).map((id) => ({ event: failed(id), channels: [mailbox(1)] })));
  await start();
  await world.drained();
  expect(relay.accepted.length).toBeLessThanOrEqual(2);
  expect(relay.accepted.flatMap(({ links }) => links)).toHaveLength(30);
});

test('mail waits at no cost for a relay that is unset, then down, then refuses our login', async () => {
  const port = await freePort();
  const world = await createWorld({ ...ONE_ATTEMPT, ...relaySettings(port) });
  const unset = await world.startWorker({ NOTIFY_SMTP_URL: '' });
  const receipts = [...(await send(world, mailbox(1))), ...(await send(world, mailbox(2)))];
  await reported(world, 'mail_settings');
  await unset.stop();
  await world.startWorker();
  await reported(world, 'mail_relay');

  const relay = await startRelay(world.certificate, { port });
  world.onEnd(relay.stop);
  relay.state.password = 'another';
  await reported(world, 'mail_login');
  expect(await world.notifier.channels.get(1)).toMatchObject({ status: 'active' });
  expect(await allThatIsShown(world)).not.toContain('r3lay');

  relay.state.password = RELAY_PASSWORD;
  for (const receipt of receipts)
    expect(await world.finished(receipt, 30_000)).toMatchObject({
      state: 'delivered',
      attempts: [{ status: 250 }],
    });
});

test('a relay that hangs leaves the slots to other types', async () => {
  const { world, relay, start } = await setUp({
    ...ONE_ATTEMPT,
    NOTIFY_CONCURRENCY: '8',
    NOTIFY_TIMEOUT_MS: '60000',
  });
  await start();
  world.onEnd(relay.stop);
  relay.script('*', { status: 0, at: 'DATA' }, Infinity);
  await world.notifier.enqueue(range(100).map((id) => ({ event: failed(id), channels: [mailbox(id)] })));
  await waitFor('the relay to hold mail', () => relay.offered.length > 0);
  const [receipt] = await send(world, world.webhook('hook'));
  expect(await world.finished(receipt, 10_000)).toMatchObject({ state: 'delivered' });
  expect(relay.offered.length).toBeLessThanOrEqual(3);
});

test('a refusal that nobody listed loses no mail, and only the operator or a test send reads it', async () => {
  const { world, relay, start } = await setUp({ NOTIFY_MAX_ATTEMPTS: '1' });
  relay.script('*', { status: 554, body: 'Plan lapsed' }, Infinity);
  const receipts = await world.notifier.enqueue(
    [1, 2, 3].map((id) => ({ tenant: 'only', event: failed(id), channels: [mailbox(id)] })),
  );
  const { url } = await start();
  await reported(world, 'mail_account');
  await waitFor('all to be put off', async () => (await postponed(url, 'mail_account')) >= 4);
  expect(world.logs.join()).toContain('Plan lapsed');
  const shown = JSON.stringify(await world.notifier.deliveries.list({ state: 'pending' }));
  expect([shown.includes('refuses mail'), shown.includes('Plan lapsed')]).toEqual([true, false]);
  const { channels } = world.notifier.tenant('only');
  expect(JSON.stringify(await channels.test(1))).toContain('Plan lapsed');
  expect(await channels.get(1)).toMatchObject({ status: 'active' });

  relay.clearScript('*');
  for (const receipt of receipts)
    expect(await world.finished(receipt)).toMatchObject({ state: 'delivered', attempts: [{ status: 250 }] });
});

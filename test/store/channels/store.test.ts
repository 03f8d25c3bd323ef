import { describe, expect, test } from '@jest/globals';
import { getSealed } from '../../../src/store/channels/change.js';
import { parseDefinition } from '../../../src/store/channels/definition.js';
import { generateKey, Keyring } from '../../../src/store/channels/keyring.js';
import { countChannelsByKey } from '../../../src/store/channels/reads.js';
import { openFieldsOf } from '../../../src/store/channels/record.js';
import { rotateKeys } from '../../../src/store/channels/rotation.js';
import { RETRY, useDispatcher, webhook } from '../../dispatch/direct.js';
import { acceptMany, answerAll, stateOf } from '../../dispatch/steps.js';
import { LONG_BACKOFF } from '../../dispatch/support.js';
import { sampleEvent } from '../../support/events.js';
import { dumpRedis } from '../../support/redis.js';
import { useWorld } from '../../support/world.js';

const [openDispatcher, createWorld] = [useDispatcher(), useWorld()];

test('sealed text opens only with its key, for its channel, unchanged', () => {
  const [key, other] = [generateKey(), generateKey()];
  const sealed = new Keyring([key]).seal('1', 'plain é');
  expect(new Keyring([other, key]).open('1', sealed)).toBe('plain é');
  expect(() => new Keyring([other]).open('1', sealed)).toThrow('Add that key');
  expect(() => new Keyring([key]).open('2', sealed)).toThrow('does not open');
  expect(() => new Keyring([key]).open('1', sealed.slice(0, -4))).toThrow('does not open');
});

test('a stored channel is shown without its credentials, and listed newest first by status', async () => {
  const world = await createWorld();
  const { channels } = world.notifier;
  const ids = ['7', 'a:b {c}/é', 'all', '9'];
  for (const id of ids) await channels.put(world.webhook(id, { secret: 's3cret' }));
  expect(await channels.get(7)).toEqual({
    id: '7',
    type: 'webhook',
    name: null,
    fallback: null,
    status: 'active',
    status_since: expect.stringMatching(/^\d{4}-.*Z$/),
    reason: null,
    health: { status: 'active', since: expect.any(String), reason: null },
    disabled: false,
    suspended: false,
    last_success_at: null,
    last_failure: null,
    pending: 0,
    signed: true,
    destination: `hooks.receiver.test:${world.receiver.port}/…`,
  });
  const first = await channels.list({ limit: 3 });
  const second = await channels.list({ limit: 3, cursor: first.next_cursor! });
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(ids.toReversed());
  expect(second.next_cursor).toBeNull();

  await channels.disable(7);
  await channels.put(world.webhook(7));
  expect((await channels.list({ status: 'disabled' })).items).toMatchObject([
    { id: '7', signed: false, reason: { code: 'channel_disabled' } },
  ]);
  expect(await channels.enable(7)).toMatchObject({ status: 'active' });
  await expect(channels.enable('none')).rejects.toMatchObject({ code: 'not_found' });
});

test('storing asks DNS: a private answer is refused, and no answer is a warning', async () => {
  const world = await createWorld();
  world.dns.answers.set('*', ['127.0.0.9']);
  await expect(world.notifier.channels.put(world.webhook(1))).rejects.toMatchObject({
    code: 'blocked_destination',
  });
  expect((await world.notifier.channels.list()).items).toEqual([]);
  world.dns.answers.set('*', 'nxdomain');
  expect(await world.notifier.channels.put(world.webhook(1))).toMatchObject({
    status: 'active',
    warning: { code: 'dns_error' },
  });
});

test.each([
  ['delete', 'unknown_channel'],
  ['disable', 'channel_disabled'],
] as const)('%s ends what is pending, in a backoff, a line or an order', async (action, code) => {
  const direct = await openDispatcher(LONG_BACKOFF);
  const ids = await acceptMany(direct, webhook('a'), 40);
  for (let count = 0; count < 3; count++) ids.push(await direct.accept('a', 'job.failed'));
  await answerAll(direct, () => RETRY);
  const { sealed } = (await getSealed(direct.context.store, { id: 'a' }))!;
  await direct.notifier.channels[action]('a');
  expect((await dumpRedis(direct.client)).includes(sealed)).toBe(action === 'disable');
  // Storing it again undoes neither.
  await direct.put(webhook('a'));
  expect(await direct.run()).toEqual([]);
  expect(await Promise.all(ids.map((id) => stateOf(direct, id)))).toEqual(ids.map(() => code));
});

test('a test send goes once, whatever the status, and reports the answer', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  await expect(world.notifier.channels.test(1)).rejects.toThrow('No worker is running');
  await world.startWorker();
  await world.notifier.queues.pause('deliveries');
  await expect(world.notifier.channels.test(1)).rejects.toThrow('The deliveries queue is paused');
  await world.notifier.queues.resume('deliveries');
  await world.notifier.channels.disable(1);
  world.receiver.on('/1', (_request, response) => void response.writeHead(500).end('oops'));
  expect(await world.notifier.channels.test(1)).toMatchObject({
    state: 'failed',
    test: true,
    attempts: [{ status: 500, response: 'oops' }],
  });
  world.receiver.on('/1', () => 200);
  expect(await world.notifier.channels.test(1)).toMatchObject({ state: 'delivered', event: { test: true } });
  expect(await world.notifier.channels.get(1)).toMatchObject({
    status: 'disabled',
    last_failure: { reason: { code: 'http_status', message: 'The receiver answered HTTP 500.' } },
  });
  expect(await world.notifier.deliveries.replayMany()).toMatchObject({ replayed: 0 });
});

describe('keys', () => {
  test("a destination's name in Redis depends on the key, so it confirms no guessed URL", async () => {
    const { sender } = parseDefinition(webhook('a'), (await openDispatcher()).context.policy);
    const [one, other] = [1, 2].map(() => openFieldsOf(new Keyring([generateKey()]), sender).paceKey);
    expect(one).not.toBe(other);
  });

  test('a process with none of the keys in use refuses to seal', async () => {
    const world = await createWorld();
    await world.notifier.channels.put(world.webhook(1));
    const stranger = world.connect({ NOTIFY_ENCRYPTION_KEYS: generateKey() });
    await expect(
      stranger.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(2)] }),
    ).rejects.toMatchObject({ code: 'wrong_key' });
    expect(await rotateKeys(stranger.context.store, stranger.context.keyring)).toEqual({
      resealed: 0,
      unreadable: ['1'],
      remaining: 1,
    });
  });

  test('rotation is safe while a worker delivers, and the old key can then go', async () => {
    // Few at a time: on a busy machine, hundreds of handshakes at once can time out and be sent again.
    const world = await createWorld({ NOTIFY_CONCURRENCY: '4', NOTIFY_TIMEOUT_MS: '50000' });
    const [oldKey, newKey] = [world.environment.NOTIFY_ENCRYPTION_KEYS, generateKey()];
    const worker = await world.startWorker({ NOTIFY_ENCRYPTION_KEYS: `${oldKey},${newKey}` });
    const messages = () =>
      Array.from({ length: 250 }, (_, id) => ({ event: sampleEvent(), channels: [world.webhook(id)] }));
    await world.notifier.enqueue(messages());
    const { store, keyring, use } = world.connect({ NOTIFY_ENCRYPTION_KEYS: `${newKey},${oldKey}` }).context;
    expect(await use(() => rotateKeys(store, keyring))).toEqual({
      resealed: 250,
      unreadable: [],
      remaining: 0,
    });
    expect(await countChannelsByKey(store)).toEqual({ [keyring.ids[0]]: 250 });
    await world.drained(40_000);
    await worker.stop();

    // The same definitions are still recognised as the same.
    const revisionOf = async () => (await getSealed(store, { id: '1' }))!.revision;
    const revision = await revisionOf();
    await world.startWorker({ NOTIFY_ENCRYPTION_KEYS: newKey });
    await world.connect({ NOTIFY_ENCRYPTION_KEYS: newKey }).notifier.enqueue(messages());
    await world.drained(40_000);
    expect(await revisionOf()).toBe(revision);
    expect(world.receiver.requests).toHaveLength(500);
  });
});

test('a fallback must be another stored channel of the tenant, and stays until it is removed', async () => {
  const { notifier, webhook } = await createWorld();
  const { channels } = notifier.tenant('acme');
  await Promise.all([notifier.channels.put(webhook('theirs')), channels.put(webhook(2))]);
  for (const fallback of [1, 'theirs'])
    await expect(channels.put(webhook(1, { fallback }))).rejects.toThrow(/^fallback: /);
  await channels.put(webhook(1, { fallback: 2 }));
  expect((await channels.update(1, { secret: 'new' })).fallback).toBe('2');
  expect((await channels.update(1, { fallback: null })).fallback).toBeNull();
});

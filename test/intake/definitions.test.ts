import { expect, test } from '@jest/globals';
import { createDestinationPolicy } from '../../src/index.js';
import { createAccept } from '../../src/intake/accept.js';
import { readCall, readInboxCall } from '../../src/intake/read-call.js';
import { getSealed } from '../../src/store/channels/change.js';
import { generateKey, Keyring } from '../../src/store/channels/keyring.js';
import { openChannel } from '../../src/store/channels/opener.js';
import { putChannels } from '../../src/store/channels/writes.js';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { rotateKeys } from '../../src/store/channels/rotation.js';
import { slack, useDispatcher } from '../dispatch/direct.js';
import { report } from '../store/incidents/support.js';
import { damageDefinitionDate } from '../support/stored.js';

const openDispatcher = useDispatcher();
const hook = (path: string, more = {}) => ({
  id: 1,
  type: 'webhook',
  url: `https://example.com/${path}`,
  ...more,
});
const carrying = (channel: object, tenant?: string) => ({ tenant, ...report(1, true, [{ channel }]) });
const [A, B, DELETE] = [carrying(hook('a')), carrying(hook('b')), { action: 'delete_channel', channel: 1 }];

async function open() {
  const direct = await openDispatcher();
  const { context } = direct;
  /** As a process that has just started. Says how many definitions it read. */
  async function send(
    messages: unknown,
    { enqueuedAt = 0, settings = context.settings, keyring = context.keyring } = {},
  ) {
    let readCount = 0;
    const real = createDestinationPolicy(settings);
    const policy = { ...real, checkUrl: (url) => (readCount++, real.checkUrl(url)) };
    const call = enqueuedAt ? readInboxCall(messages, policy, enqueuedAt) : readCall(messages, policy, 0);
    const receipts = await createAccept({ ...context, settings, keyring }, async () => {})(call.messages);
    return { readCount, reasons: receipts.flat().map(({ reason }) => reason?.code) };
  }
  async function stored(id = '1') {
    const sealed = await getSealed(context.store, { id });
    return sealed && openChannel(context.keyring, sealed).sender.settings.url.at(-1);
  }
  return { ...direct, send, stored };
}

test('a definition that Redis has is not read again, whatever its type and tenant', async () => {
  const { send } = await open();
  const messages = [A, carrying(hook('b'), 'acme'), carrying({ ...slack('s'), name: 'Ops' }, 'acme'), A];
  expect(await send(messages)).toEqual({ readCount: 4, reasons: [] });
  expect(await send(messages)).toEqual({ readCount: 0, reasons: [] });
});

test('it is stored again after any other write to its channel', async () => {
  const { send, stored, notifier, context } = await open();
  const put = (channel) =>
    putChannels(context.store, context.keyring, [
      { ...parseDefinition(channel, context.policy), tenant: 'acme' },
    ]);
  const message = carrying(hook('a'), 'acme');
  await send(message);
  for (const write of [
    () => send(carrying(hook('b'), 'acme')),
    () => put(hook('b')),
    () => put(hook('a', { name: 'Renamed' })),
    () => notifier.tenant('acme').channels.delete(1),
    () => notifier.tenants.erase('acme'),
  ]) {
    await write();
    await send(message);
    expect([await stored('acme\t1'), (await notifier.tenant('acme').channels.get(1)).name]).toEqual([
      'a',
      null,
    ]);
  }
});

test.each([
  [[B, A], 'a'],
  [[A, B], 'b'],
  [[A, B, A], 'a'],
  [[DELETE, A], 'a'],
  [[A, DELETE], null],
  [[A, carrying(hook('b', { secert: 'x' }))], 'a'],
])('beside others of its channel, the last good message holds: case %#', async (messages, last) => {
  const { send, stored } = await open();
  await send(A);
  await send(messages);
  expect(await stored()).toBe(last);
});

test('it counts as a later write, and never as an earlier one', async () => {
  const { send, stored } = await open();
  const now = Date.now();
  for (const [message, age] of [
    [A, 9],
    [A, 5],
    [A, 8],
    [B, 7],
    [DELETE, 6],
  ])
    await send(message, { enqueuedAt: now - 60_000 * age });
  expect(await stored()).toBe('a');
});

test('what is wrong with it is said each time, also where only the policy or a field that is not JSON makes it so', async () => {
  const { send, context } = await open();
  await send(A);
  const settings = { ...context.settings, blocked: ['example.com'] };
  expect((await send(A, { settings })).reasons).toEqual(['blocked_destination']);
  expect((await send(carrying(hook('a', { secret: NaN })))).reasons).toEqual(['invalid_channel']);
  const amended = carrying({ ...slack('s'), timezone: 'Nowhere' });
  for (let time = 0; time < 2; time++) expect((await send(amended)).reasons).toEqual(['invalid_message']);
});

test('a key that has been rotated out recognises nothing', async () => {
  const { send, context } = await open();
  await send(A);
  await rotateKeys(context.store, new Keyring([generateKey(), ...context.settings.encryptionKeys]));
  await expect(send(A)).rejects.toMatchObject({ code: 'wrong_key' });
});

test('a channel is sealed again by its next definition once its key has been dropped', async () => {
  const { send, context } = await open();
  const key = generateKey();
  await send(A);
  const both = new Keyring([key, ...context.settings.encryptionKeys]);
  await send([A, carrying(hook('b', { id: 2 }))], { keyring: both });
  const keyring = new Keyring([key]);
  await send(A, { keyring });
  expect(openChannel(keyring, await getSealed(context.store, { id: '1' })).sender.settings.url).toBe(
    hook('a').url,
  );
});

test('a channel whose date is damaged keeps no other from being stored', async () => {
  const { send, stored, context } = await open();
  await send(A);
  await damageDefinitionDate(context.store.redis, '1');
  await send([A, carrying(hook('b', { id: 2 }))]);
  expect(await stored('2')).toBe('b');
});

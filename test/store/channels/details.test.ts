import { expect, test } from '@jest/globals';
import { getSealed } from '../../../src/store/channels/change.js';
import { parseDefinition } from '../../../src/store/channels/definition.js';
import { generateKey, Keyring } from '../../../src/store/channels/keyring.js';
import { createOpener, openChannel } from '../../../src/store/channels/opener.js';
import { rotateKeys } from '../../../src/store/channels/rotation.js';
import { learn, putChannels } from '../../../src/store/channels/writes.js';
import { GONE, slack, useDispatcher, webhook } from '../../dispatch/direct.js';
import { sampleEvent } from '../../support/events.js';
import { useWorld } from '../../support/world.js';

const [openDispatcher, createWorld] = [useDispatcher(), useWorld()];
const link = (count) => ({ manage_url: `https://example.com/alerts?signed=${count}` });

test('new details reach the worker, and are no changed definition, also after a rotation of keys', async () => {
  const key = generateKey();
  const direct = await openDispatcher({ NOTIFY_ENCRYPTION_KEYS: key });
  const { store, policy } = direct.context;
  await direct.accept({ ...slack('a'), ...link(0) });
  await direct.answer((await direct.run())[0], GONE);
  const dead = await direct.notifier.channels.get('a');
  for (const keyring of [new Keyring([key]), new Keyring([generateKey(), key])]) {
    await rotateKeys(store, keyring);
    const open = createOpener(keyring);
    for (const details of [link(1), link(2), { timezone: 'Asia/Tokyo' }, {}, link(0)]) {
      await putChannels(store, keyring, [parseDefinition({ ...slack('a'), ...details }, policy)]);
      const { sender } = open(await getSealed(store, { id: 'a' }));
      expect(sender.settings).toEqual({ url: slack('a').url, ...details });
      expect(await direct.notifier.channels.get('a')).toEqual(dead);
    }
  }
});

test('an update of a name or a detail is no change to a channel that has learned a new address', async () => {
  const { notifier, context } = await createWorld();
  const opened = async () => openChannel(context.keyring, await getSealed(context.store, { id: '1' }));
  await notifier.channels.put({ id: 1, type: 'telegram', bot_token: '1:old', chat_id: -5 });
  const channel = await opened();
  await learn(context.store, context.keyring, channel, channel.changed({ chat_id: '-1005' }));
  const { revision } = await opened();
  for (const changes of [{ name: 'Ops' }, link(1)]) await notifier.channels.update(1, changes);
  expect(await opened()).toMatchObject({
    revision,
    name: 'Ops',
    sender: { settings: { chat_id: '-1005', ...link(1) } },
  });
});

test.each([
  [{ ...slack('a'), ...link(1), timezone: 'Mars/Olympus' }, link(1)],
  [{ ...webhook('a'), timezone: 'Asia/Tokyo' }, { secret: null }],
])('a wrong detail is refused by itself, but in a message it is left out', async (channel, kept) => {
  const { notifier, context } = await openDispatcher();
  expect(parseDefinition(channel, context.policy).refusal.message).toMatch(/^timezone: /);
  expect(await notifier.enqueue({ event: sampleEvent(), channels: [channel] })).toMatchObject([
    { status: 'queued' },
    { status: 'amended', reason: { message: expect.stringContaining('channels[0].timezone: ') } },
  ]);
  const { sender } = openChannel(context.keyring, await getSealed(context.store, { id: 'a' }));
  expect(sender.settings).toEqual({ url: channel.url, ...kept });
});

test('a channel opens without a time zone that this process does not know', () => {
  const [keyring, { url }] = [new Keyring([generateKey()]), slack('a')];
  const sealed = keyring.seal(
    '1',
    JSON.stringify({ type: 'slack', settings: { url, timezone: 'Mars/Olympus' } }),
  );
  expect(openChannel(keyring, { id: '1', revision: '1', sealed }).sender.settings).toEqual({ url });
});

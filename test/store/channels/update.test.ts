import { expect, test } from '@jest/globals';
import { getSealed } from '../../../src/store/channels/change.js';
import { openChannel } from '../../../src/store/channels/opener.js';
import { learn } from '../../../src/store/channels/writes.js';
import { useWorld, type World } from '../../support/world.js';

const createWorld = useWorld();

async function open({ context }: World, id = '1') {
  return openChannel(context.keyring, (await getSealed(context.store, { id }))!);
}
const settingsOf = async (world: World, id?: string) => (await open(world, id)).sender.settings;

/** Runs `meanwhile` when an update to the URL that it gives has read the channel, and not yet written it. */
function interrupt(world: World, meanwhile: () => Promise<unknown>) {
  let done: Promise<unknown> | undefined;
  world.dns.answers.set('new.receiver.test', () => (done ??= meanwhile()).then(() => ['127.0.0.1']));
  return 'https://new.receiver.test/hook';
}

test('an update keeps the fields that it does not name, and null removes one', async () => {
  const world = await createWorld();
  const { channels } = world.notifier;
  const [url, headers] = [world.receiver.url('/new'), { Key: 'a' }];
  await channels.put(world.webhook(1, { secret: 's3cret', headers }));
  expect(await channels.update(1, { url, secret: undefined })).toMatchObject({ signed: true, warning: null });
  expect(await settingsOf(world)).toEqual({ url, secret: 's3cret', headers });
  expect((await channels.update(1, { id: 1, type: 'Webhook', secret: null })).signed).toBe(false);
  await channels.update(1, { headers: null });
  expect(await settingsOf(world)).toEqual({ url, secret: null });
});

test('an update that cannot work is refused, and changes nothing', async () => {
  const world = await createWorld();
  const { channels } = world.notifier;
  await channels.put(world.webhook(1));
  const { revision } = await open(world);
  world.dns.answers.set('inside.receiver.test', ['10.0.0.1']);
  for (const [changes, code, words] of [
    [{ url: 'https://inside.receiver.test/' }, 'blocked_destination', /./],
    [{ url: 'https://localhost/' }, 'blocked_destination', /./],
    [{ url: null }, 'invalid_channel', /^url: /],
    [{ secert: null }, 'invalid_channel', /^secert: is not a known field/],
    [{ type: 'slack' }, 'invalid_channel', /^type: cannot be changed/],
    [{ id: 2 }, 'invalid_channel', /^id: cannot be changed/],
    ['text', 'invalid_channel', /an object/],
  ]) {
    const refusal = { code, message: expect.stringMatching(words) };
    await expect(channels.update(1, changes)).rejects.toMatchObject(refusal);
  }
  await expect(channels.update(2, {})).rejects.toMatchObject({ code: 'not_found' });
  expect((await open(world)).revision).toBe(revision);
});

test('a change that is made meanwhile is kept', async () => {
  const world = await createWorld();
  const { channels } = world.notifier;
  await channels.put(world.webhook(1, { secret: 'old' }));
  const url = interrupt(world, () => channels.update(1, { secret: 'new' }));
  await channels.update(1, { url });
  expect(await settingsOf(world)).toEqual({ url, secret: 'new' });
});

test('a name that is given meanwhile is kept', async () => {
  const world = await createWorld();
  const { channels } = world.notifier;
  await channels.put(world.webhook(1));
  const url = interrupt(world, () => channels.update(1, { name: 'Ops' }));
  expect((await channels.update(1, { url })).name).toBe('Ops');
});

test('a channel that is deleted meanwhile stays deleted', async () => {
  const world = await createWorld();
  const { channels } = world.notifier;
  await channels.put(world.webhook(1));
  const url = interrupt(world, () => channels.delete(1));
  await expect(channels.update(1, { url })).rejects.toMatchObject({ code: 'not_found' });
  expect((await channels.list()).items).toEqual([]);
});

test('what was learned from the provider is kept', async () => {
  const world = await createWorld();
  await world.notifier.channels.put({ id: 1, type: 'telegram', bot_token: '1:old', chat_id: -5 });
  const channel = await open(world);
  await learn(world.context.store, world.context.keyring, channel, channel.changed({ chat_id: '-1005' }));
  await world.notifier.channels.update(1, { bot_token: '1:new' });
  expect(await settingsOf(world)).toMatchObject({ bot_token: '1:new', chat_id: '-1005' });
});

test("the command updates a tenant's channel", async () => {
  const world = await createWorld();
  await world.notifier.tenant('acme').channels.put(world.webhook(1));
  const { code, stdout } = await world.run('channels update 1 --tenant acme'.split(' '), '{"secret": "new"}');
  expect([code, stdout]).toEqual([0, expect.stringMatching(/\nSigned +yes/)]);
  expect(await settingsOf(world, 'acme\t1')).toEqual({ url: world.receiver.url('/1'), secret: 'new' });
});

import { expect, test } from '@jest/globals';
import { readCall } from '../../../src/intake/read-call.js';
import { getSealed } from '../../../src/store/channels/change.js';
import { parseDefinition } from '../../../src/store/channels/definition.js';
import { createOpener } from '../../../src/store/channels/opener.js';
import { putChannels } from '../../../src/store/channels/writes.js';
import { sampleEvent } from '../../support/events.js';
import { useWorld } from '../../support/world.js';
import { report } from '../incidents/support.js';

const createWorld = useWorld();

test('a name is kept on one line until it is removed, and a new one makes no new revision', async () => {
  const { notifier, webhook, context } = await createWorld();
  const open = createOpener(context.keyring);
  const opened = async () => open((await getSealed(context.store, { id: '1' }))!);
  const { name } = await notifier.channels.put(webhook(1, { name: ' Acme\u200b\n on-call \ud83d' }));
  expect(name).toBe('Acme on-call \ufffd');
  expect((await notifier.channels.update(1, { secret: 'new' })).name).toBe(name);
  const { revision } = await opened();
  await notifier.channels.update(1, { name: 2024 });
  expect(await opened()).toMatchObject({ name: '2024', revision });
  expect((await notifier.channels.update(1, { name: null })).name).toBeNull();
  expect(await opened()).toMatchObject({ name: undefined, revision });
});

test('a wrong name is refused by itself, but in a message it is only cut or left out', async () => {
  const { notifier, webhook } = await createWorld();
  let runId = 0;
  for (const [name, kept, line] of [
    ['x'.repeat(201), `${'x'.repeat(199)}…`, 'name: must be at most 200 characters'],
    [{ en: 'Ops' }, null, 'name: must be a string'],
  ]) {
    await expect(notifier.channels.put(webhook(1, { name }))).rejects.toThrow(line);
    const channel = webhook(1, { name });
    for (const message of [
      { event: sampleEvent(), channels: [channel] },
      report(++runId, false, [{ channel }], runId),
      { action: 'put_channel', channel },
    ]) {
      await notifier.channels.put(webhook(1, { name: 'Before' }));
      expect(await notifier.enqueue(message)).toMatchObject([
        ...('action' in message ? [] : [{ status: 'queued' }]),
        { status: 'amended', reason: { message: expect.stringContaining(line) } },
      ]);
      expect((await notifier.channels.get(1)).name).toBe(kept);
    }
  }
});

test('a name whose bytes were not UTF-8 stops no alert', () => {
  const channel = { id: 1, type: 'webhook', url: 'https://example.com/', name: '\ufffdquipe' };
  const policy = { checkUrl: () => ({ allowed: true }) };
  const { messages } = readCall(report(1, false, [{ channel }]), policy, 0, undefined, true);
  expect(messages[0].plan.channels[0].read().definition.name).toBe(channel.name);
});

test('channels are found by any part of their name, in pages, and within their tenant', async () => {
  const { notifier, webhook, context, run } = await createWorld();
  const nameOf = (id) => (id % 1050 === 0 ? `Équipe ${id}` : id > 1 ? 'Other' : null);
  const many = Array.from({ length: 2110 }, (_, id) => webhook(id, { name: nameOf(id) }));
  const definitions = many.map((channel) => parseDefinition(channel, context.policy));
  await putChannels(context.store, context.keyring, definitions);
  await notifier.tenant('acme').channels.put(webhook('own', { name: 'Notre équipe' }));
  const first = await notifier.channels.list({ name: 'ÉQUIP', limit: 3 });
  const second = await notifier.channels.list({ name: 'équip', limit: 3, cursor: first.next_cursor });
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(['own', '2100', '1050', '0']);
  expect(second.next_cursor).toBeNull();
  expect((await notifier.channels.list({ name: 'équip', status: 'failing' })).items).toEqual([]);
  const { stdout } = await run('channels list --tenant acme --name quipe'.split(' '));
  expect(stdout.trim().split('\n').slice(1)).toEqual([expect.stringMatching(/ own .* Notre équipe/)]);
});

test('a search finds a channel by its present name alone, and not by its id', async () => {
  const { notifier, webhook } = await createWorld();
  const acme = notifier.tenant('acme');
  const found = async (name: string) =>
    Promise.all([notifier, acme].map(async ({ channels }) => (await channels.list({ name })).items.length));
  for (const id of ['A', 'B', 'C']) await acme.channels.put(webhook(id, { name: 'Old' }));
  await acme.channels.update('A', { name: 'New' });
  await acme.channels.update('B', { name: null });
  await acme.channels.delete('C');
  await acme.channels.put(webhook('C'));
  expect(await Promise.all(['old', 'new', 'a'].map(found))).toEqual([
    [0, 0],
    [1, 1],
    [0, 0],
  ]);
});

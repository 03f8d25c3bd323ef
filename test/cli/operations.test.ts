import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { sampleEvent } from '../support/events.js';
import { runCommand } from '../support/processes.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

async function runJson(world: World, ...[commandLine, input, more]: Parameters<World['run']>) {
  const { code, stdout } = await world.run([...commandLine, '--json'], input, more);
  return { code, result: JSON.parse(stdout) };
}

test('incidents are listed, shown and closed, and notices and jobs are listed', async () => {
  const world = await createWorld();
  await world.startWorker();
  world.receiver.on('/dead', () => 404);
  const { job, run } = sampleEvent({ job: { name: 'Sync\x1b[2J' } });
  await world.notifier.enqueue({
    job,
    run,
    notify: ['dead', 'well'].map((id) => ({ channel: world.webhook(id) })),
  });
  await world.drained();
  const [list, show, notices, jobs, job7, cancel, untold, totals] = await Promise.all(
    [
      ['incidents', 'list'],
      ['incidents', 'show', '7'],
      ['notices', 'list'],
      ['jobs', 'list', '--name', 'sync'],
      ['jobs', 'show', '7'],
      ['deliveries', 'cancel', '--all'],
      ['incidents', 'list', '--untold'],
      ['totals'],
    ].map((words) => world.run(words)),
  );
  expect(list.stdout).toMatch(/\n7 Sync\ufffd\[2J +2026-07-25T08:09:10Z +1 +1 of 2 +dead\n$/);
  expect(jobs.stdout).toMatch(/\n7 +Sync\ufffd\[2J +down +2026-07-25T08:09:10Z/);
  expect([job7.stdout, cancel.stdout]).toEqual([
    expect.stringMatching(/\nLast run +9124 failed/),
    'Cancelled 0 deliveries.\n',
  ]);
  expect(untold.stdout).toBe('No incidents found.\n');
  expect(totals.stdout).toMatch(
    /^Jobs down +1 \(0 of which nobody was told\)\nChannels +1 active, 1 failing/,
  );
  expect(show.stdout).toMatch(/\nTold +well\nNot told +dead\n$/);
  expect(notices.stdout).toMatch(
    /channel\.failing +dead .*404.*\n.*delivery\.failed +dead +7 [^]*add --after \d+-\d+\n$/,
  );
  expect(await runJson(world, ['incidents', 'close', '7'])).toEqual({
    code: 0,
    result: { job_id: 7, closed: true },
  });
  expect(await runJson(world, ['incidents', 'close', '7'])).toMatchObject({
    code: 1,
    result: { error: { code: 'not_found' } },
  });
});

test('channels are stored from a file or standard input, and shown without credentials', async () => {
  const world = await createWorld();
  const file = join(world.directory, 'channel.json');
  const definition = { type: 'webhook', url: world.receiver.url('/hunter2'), secret: 'hunter2' };
  writeFileSync(file, JSON.stringify({ id: 1, ...definition }, null, 2));
  const results = await Promise.all([
    world.run(['channels', 'put', file]),
    world.run(['channels', 'put', '2'], JSON.stringify(definition)),
    world.run(['channels', 'put', '3', '--file', file]),
    world.run(['channels', 'put', '4'], '{\n"secret": hunter2\n}'),
    world.run(['channels', 'put', '5'], Buffer.from('{\n"secret": "hunter2é"\n}', 'latin1')),
  ]);
  expect(results).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^Channel +1\n[^]*Signed +yes/) },
    { code: 0, stdout: expect.stringMatching(/^Channel +2\n/) },
    { code: 1, stderr: expect.stringContaining('id differs') },
    { code: 1, stderr: expect.stringContaining('Line 1: What starts here is not valid JSON') },
    { code: 1, stderr: expect.stringContaining('Line 2: The text is not UTF-8') },
  ]);

  expect((await runJson(world, ['channels', 'disable', '2'])).result).toEqual(
    await world.notifier.channels.get(2),
  );
  const listed = await world.run(['channels', 'list', '--status', 'disabled']);
  expect(listed.stdout).toMatch(/^ID {2}TYPE {5}STATUS.*\n2 {3}webhook {2}disabled.*\n$/);
  expect(JSON.stringify([results, listed])).not.toContain('hunter2');

  await Promise.all([world.run(['channels', 'enable', '2']), world.run(['channels', 'delete', '1'])]);
  expect((await world.notifier.channels.list()).items).toMatchObject([{ id: '2', status: 'active' }]);
  expect(await runJson(world, ['channels', 'show', '1'])).toEqual({
    code: 1,
    result: { error: { code: 'not_found', message: 'There is no channel 1.' } },
  });
});

test('channels test exits by whether the test was delivered', async () => {
  const world = await createWorld();
  world.receiver.on('/2', () => 401);
  await world.startWorker();
  for (const id of [1, 2]) await world.notifier.channels.put(world.webhook(id));
  expect(await Promise.all(['1', '2'].map((id) => world.run(['channels', 'test', id])))).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^Outcome +Delivered at/) },
    { code: 1, stdout: expect.stringMatching(/^Outcome +Not delivered.*\nReason .*401/) },
  ]);
});

test('a failed delivery is found, explained in harmless text, and replayed', async () => {
  const world = await createWorld();
  const hostile = 'a\x1b[2J\x9b\u202e\nb';
  world.receiver.on('/1', (_request, response) => void response.writeHead(404).end(`nobody here ${hostile}`));
  await world.startWorker();
  const event = sampleEvent({ job: { name: hostile } });
  const [receipt] = await world.notifier.enqueue({ event, channels: [world.webhook(1), world.webhook(2)] });
  await world.drained();
  const delivery = await world.finished(receipt);

  const [shown, json, listed, none, dryRun] = await Promise.all([
    world.run(['deliveries', 'show', delivery.id]),
    world.run(['deliveries', 'list', '--state', 'failed', '--json']),
    world.run(['deliveries', 'list', '--job', '7', '--since', '1h', '--limit', '1']),
    world.run(['deliveries', 'list', '--until', '1h']),
    runJson(world, ['deliveries', 'replay', '--all', '--dry-run']),
  ]);
  expect(shown.stdout).toMatch(
    /^Outcome +Not delivered.*\nReason .*404.*\nNext .*deliveries replay d[^]*nobody here/,
  );
  expect(JSON.parse(json.stdout)).toEqual({ items: [delivery], next_cursor: null });
  expect(listed.stdout).toMatch(/^ID .*\nd.* delivered .*\n\n.*--cursor d\w+\n$/);
  expect((shown.stdout + json.stdout + listed.stdout).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(none.stdout).toBe('No deliveries found.\n');
  expect(dryRun.result).toEqual({ replayed: 1, superseded: 0, dry_run: true });
  expect(world.receiver.to('/1')).toHaveLength(1);

  world.receiver.on('/1', () => 200);
  const replayed = await world.run(['deliveries', 'replay', '--channel', '1', '--reason', 'http_status']);
  expect(replayed.stdout).toBe('Replayed 1 delivery, and skipped 0 as superseded.\n');
  expect((await world.finished(receipt)).state).toBe('delivered');

  await world.notifier.enqueue({ event: sampleEvent({ type: 'job.recovered' }), channels: [1] });
  await world.drained();
  expect((await world.run(['deliveries', 'replay', delivery.id, '--dry-run'])).stdout).toMatch(
    /^Would replay \w+\.\nWarning: A newer alert or recovery/,
  );
});

test('a queue is paused, a delivery says that it waits for that, and is sent or cancelled', async () => {
  const world = await createWorld();
  const [receipt] = await world.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(1)] });
  const id = receipt.delivery_id!;
  expect((await world.run(['queues', 'pause', 'deliveries'])).stdout).toMatch(/\ndeliveries +paused +1 /);

  const [shown, overview, sent, unknown] = await Promise.all([
    world.run(['deliveries', 'show', id]),
    world.run(['overview']),
    runJson(world, ['deliveries', 'send', id]),
    world.run(['queues', 'resume', 'mail']),
  ]);
  expect(shown.stdout).toContain('The deliveries queue is paused.');
  expect(overview.stdout).toMatch(/Pending +1 \(0 in flight\)[^]*\npaused +1 /);
  expect(sent.result.waiting.reason).toBe('paused');
  expect([unknown.code > 0, unknown.stderr]).toEqual([true, expect.stringContaining('deliveries or inbox')]);

  const [cancelled, resumed] = await Promise.all([
    runJson(world, ['deliveries', 'cancel', id]),
    runJson(world, ['queues', 'resume', 'deliveries']),
  ]);
  expect([cancelled.result.reason.code, resumed.result.paused]).toEqual(['cancelled', false]);
});

test('keys rotate fails until no other key is in use', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  const generated = await runCommand(['keys', 'generate'], {});
  expect(generated.stdout).toMatch(/^[\w+/]{43}=\n$/);
  const key = generated.stdout.trim();
  const rotate = (keys: string) => runJson(world, ['keys', 'rotate'], '', { NOTIFY_ENCRYPTION_KEYS: keys });

  expect(await rotate(key)).toEqual({ code: 1, result: { resealed: 0, unreadable: ['1'], remaining: 1 } });
  expect(await rotate(`${key},${world.environment.NOTIFY_ENCRYPTION_KEYS}`)).toEqual({
    code: 0,
    result: { resealed: 1, unreadable: [], remaining: 0 },
  });
});

test('--settings works before and after the command, and the environment wins', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  const file = join(world.directory, 'settings.env');
  writeFileSync(file, `NOTIFY_ENCRYPTION_KEYS=${generateKey()}\nNOTIFY_PREFIX=other\n`);
  const REDIS_URL = world.redis.url;
  const results = await Promise.all([
    runCommand(['--settings', file, 'channels', 'list', '--json'], { REDIS_URL, NOTIFY_PREFIX: '' }),
    runCommand(['channels', 'list', '--settings', file, '--json'], {
      REDIS_URL,
      NOTIFY_PREFIX: '{cronengine}',
    }),
  ]);
  expect(results.map(({ stdout }) => JSON.parse(stdout).items.length)).toEqual([0, 1]);
});

test.each([
  [['deliveries', 'replay'], '--all'],
  [['deliveries', 'cancel', 'd0000000000000', '--dry-run'], 'cannot be combined'],
  [['deliveries', 'replay', '--channel', '1', '--channel', '2'], 'only once'],
  [['deliveries', 'list', '--since', '2026-07-25 08:00:00'], 'no time zone'],
  [['channels', 'put', '--secret=hunter2'], "unknown option '--secret…'"],
])('%j is wrong usage', async (commandLine, cause) => {
  expect(await runJson(await createWorld(), commandLine)).toEqual({
    code: 2,
    result: { error: { code: 'invalid_request', message: expect.stringContaining(cause) } },
  });
});

test('help and the version need no settings, and no command is wrong usage', async () => {
  const commandLines = [['--version'], ['keys', 'rotate', '--help'], []];
  expect(await Promise.all(commandLines.map((commandLine) => runCommand(commandLine, {})))).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) },
    {
      code: 0,
      stdout: expect.stringMatching(/--json[^]*--settings[^]*Examples:\n.*cronengine-notify keys rotate/),
    },
    { code: 2, stderr: expect.stringContaining('Usage:') },
  ]);
});

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from '@jest/globals';
import { sampleEvent } from '../support/events.js';
import { freePort } from '../support/ports.js';
import { programArguments, projectRoot } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

const lineFor = (id: string, channel: unknown = 1) =>
  `${JSON.stringify({ event: sampleEvent({ id }), channels: [channel] })}\n`;
const pending = (world: World) => world.notifier.overview().then((overview) => overview.pending);

/** `enqueue` with its standard input left open. */
function openPipe(world: World) {
  const child = spawn(process.execPath, [...programArguments(), 'enqueue', '--json'], {
    cwd: projectRoot,
    env: world.environment,
  });
  world.onEnd(() => child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  child.stderr.on('data', (chunk) => (output.stderr += chunk));
  return { child, output, exited: once(child, 'close').then(([code]) => code) };
}

test('takes each example, and a repeat is a duplicate', async () => {
  const world = await createWorld();
  const summaries = [];
  for (const name of ['event.json', 'run-report.json', 'runs.jsonl', 'event.json']) {
    const { code, stdout } = await world.run(['enqueue', `examples/messages/${name}`]);
    summaries.push([code, stdout.trim().split('\n').at(-1)]);
  }
  expect(summaries).toEqual([
    [0, '1 message: 1 queued, 0 duplicate, 0 rejected.'],
    [0, '1 message: 2 queued, 0 duplicate, 0 rejected.'],
    [0, '4 messages: 2 queued, 0 duplicate, 0 rejected.'],
    [0, '1 message: 0 queued, 1 duplicate, 0 rejected.'],
  ]);
  const { items } = await world.notifier.deliveries.list({ job: 900000009 });
  expect(items.map(({ event }) => [event.type, event.job.name])).toEqual([
    ['job.recovered', 'Zürich café backup'],
    ['job.failed', 'Zürich café backup'],
  ]);
});

test('sends more than one call holds, in order, past lines that it refuses', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  const ids = Array.from({ length: 3000 }, (_, index) => `evt_${index}`);
  const refused = [
    '{"secret": hunter2}',
    `[${lineFor('in_array').trim()},{}]`,
    JSON.stringify(Array(1001).fill({})),
  ];
  const input = `${refused.join('\r\n')}\n\n${ids.map((id) => lineFor(id)).join('')}{"event":{}}`;
  const { code, stdout, stderr } = await world.run(['enqueue', '-', '--json'], input);

  const { receipts } = JSON.parse(stdout);
  const withStatus = (status: string) => receipts.filter((receipt) => receipt.status === status);
  expect([code, stderr]).toEqual([1, '']);
  expect(withStatus('queued').map(({ event_id }) => event_id)).toEqual(['in_array', ...ids]);
  expect(withStatus('rejected').map(({ line, index, reason }) => [line, index, reason.message])).toEqual([
    [1, 0, expect.stringContaining('not valid JSON')],
    [2, 2, expect.stringContaining('must be an object')],
    [3, 3, expect.stringContaining('at most 1000')],
    [3005, 4004, expect.stringContaining('event.id')],
  ]);
  expect(stdout).not.toContain('hunter2');
  expect(await pending(world)).toBe(3001);
});

test('names a rejected line and channel for people, and exits 1', async () => {
  const world = await createWorld();
  const { code, stdout, stderr } = await world.run(['enqueue'], `${lineFor('evt_1', 'no\u202ene')}oops\n`);
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /^rejected: event evt_1, channel no\ufffdne: .*\(unknown_channel\)\nrejected: line 2, /,
  );
  expect(stdout).toContain('2 messages: 0 queued, 0 duplicate, 2 rejected.');
});

test('names the line of a message that is sent without a field', async () => {
  const world = await createWorld();
  const line = JSON.stringify({ event: sampleEvent({ run: { error: {} } }), channels: [world.webhook(1)] });
  expect(await world.run(['enqueue'], `\n${line}`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('1 queued, 0 duplicate, 0 rejected, 1 amended.'),
    stderr: expect.stringMatching(/^amended: line 2, .*event\.run\.error: must be a string/),
  });
});

test("sends a slow pipe's lines as they come, and says how far it got when Redis goes", async () => {
  const world = await createWorld();
  const { child, output, exited } = openPipe(world);
  for (const id of ['first', 'second']) {
    child.stdin.write(lineFor(id, world.webhook(1)));
    await waitFor(`the ${id} receipt`, () => output.stdout.includes(id));
  }
  await world.redis.kill();
  world.onEnd(world.redis.start);
  child.stdin.write(lineFor('third'));

  expect(await exited).toBe(1);
  expect(JSON.parse(output.stdout)).toMatchObject({
    receipts: [{ event_id: 'first' }, { event_id: 'second' }],
    error: { code: 'unavailable', message: expect.stringContaining('Stopped at line 3, after 2 messages') },
  });
});

test('goes on sending when nobody reads its output', async () => {
  const world = await createWorld();
  const { child, output, exited } = openPipe(world);
  child.stdout.destroy();
  child.stdin.write(lineFor('first', world.webhook(1)));
  await waitFor('the first delivery', () => pending(world));
  child.stdin.end(lineFor('second'));
  expect([await exited, output.stderr, await pending(world)]).toEqual([0, '', 2]);
});

test('fails for empty input, a missing file, data in place of a file, and an absent Redis', async () => {
  const world = await createWorld();
  const absent = { REDIS_URL: `redis://:hunter2@127.0.0.1:${await freePort()}` };
  const results = await Promise.all([
    world.run(['enqueue'], '\n'),
    world.run(['enqueue', 'missing.json']),
    world.run(['enqueue', '{"secret":"hunter2"}']),
    world.run(['enqueue', 'hooks.slack.com/services/T0/B0/hunter2']),
    world.run(['enqueue'], lineFor('evt_1'), absent),
  ]);
  expect(results).toEqual([
    { code: 1, stdout: '', stderr: 'error: The input is empty.\n' },
    { code: 2, stdout: '', stderr: 'error: Cannot read missing.json: there is no such file.\n' },
    { code: 2, stdout: '', stderr: expect.stringContaining('Put the data in a file') },
    { code: 2, stdout: '', stderr: 'error: Cannot read the file: there is no such file.\n' },
    { code: 1, stdout: '', stderr: expect.stringContaining('cannot be reached') },
  ]);
  expect(JSON.stringify(results)).not.toContain('hunter2');
});

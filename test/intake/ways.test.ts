import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { eventSchema } from '../../src/contract/event.js';
import { openAdmin, TOKEN } from '../admin/admin.js';
import { runProgram } from '../dev/programs.js';
import { sampleEvent } from '../support/events.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

const PAGE = `Export started\n${'copied batch 7 of 400, 250 rows\n'.repeat(35_000)}OSError: no space left`;
const JOB_URL = 'https://ops:hunter2pass@example.com/run?key=T0PSECRET';
const { job, run } = sampleEvent();

/** Each way sends an array, and gives what its sender learns at once. */
async function openWays(world: World) {
  const admin = await openAdmin(world);
  const file = join(world.directory, 'messages.json');
  const ways = {
    library: world.notifier.enqueue,
    http: async (messages) => (await admin.call('POST /v1/messages', messages)).body.receipts,
    command: async (messages) =>
      JSON.parse((await world.run(['enqueue', '--json'], JSON.stringify(messages))).stdout).receipts,
    stream: (messages) => world.stream(messages).then(() => undefined),
    inbox: (messages) => world.inbox.add('tick', messages).then(() => undefined),
    async php(messages) {
      writeFileSync(file, JSON.stringify(messages));
      const code = `require 'clients/php/NotifyClient.php';
        CronEngine\\NotifyClient::connect($argv[1])->send(json_decode(file_get_contents($argv[2]), true));`;
      expect(await runProgram(['php', '-r', code, world.redis.url, file])).toMatchObject({
        code: 0,
        stdout: '',
      });
    },
  };
  return { admin, ways };
}

interface Case {
  /** Given the definition of the channel that is to be told. */
  message: (channel) => { job?: object; run?: object; event?: object; [field: string]: unknown };
  body?: object;
  named?: string;
  isUntold?: true;
}

const CASES: Case[] = [
  { message: (channel) => ({ notify: [{ channel, repeat_every: 0 }] }) },
  { message: (channel) => ({ notify: { 2: { channel, threshold: 0, on: 'job.failed' } } }) },
  {
    message: () => ({ run: { error: false, http_status: 0 } }),
    body: { run: { error: null, http_status: null } },
  },
  { message: () => ({ job: { name: null } }), body: { job: { name: '' } } },
  { message: () => ({ event: {}, job: { name: null }, run: { error: false } }), body: { job: { name: '' } } },
  {
    message: () => ({ run: { duration_ms: '1,234' } }),
    body: { run: { duration_ms: null } },
    named: 'run.duration_ms',
  },
  { message: () => ({ event: { created_at: 'today' } }), named: 'event.created_at' },
  { message: (channel) => ({ notify: [{ channel, treshold: 3 }] }), named: 'notify[0].treshold' },
  {
    message: (channel) => ({ notify: [{ chanel: 5 }, { channel }] }),
    named: 'notify[0].channel: is missing',
  },
  {
    message: () => ({ run: { error: PAGE } }),
    body: {
      run: {
        error: expect.stringMatching(/^Export started\n.{4000,4100}\[truncated].{4000,4100}no space left$/s),
      },
    },
  },
  {
    message: () => ({ job: { url: JOB_URL }, run: { error: `GET ${JOB_URL} failed` } }),
    body: { job: { url: JOB_URL }, run: { error: `GET ${JOB_URL} failed` } },
  },
  { message: (channel) => ({ notify: [{ channel: { ...channel, url: `${channel.url}\u200b` } }] }) },
  {
    message: (channel) => ({
      notify: [{ channel }, { channel: { id: 2, type: 'email', to: 'jürgen@example.com' } }],
    }),
    named: 'not ASCII (U+00FC) before the @',
  },
  {
    message: (channel) => ({ notify: [{ channel: { ...channel, id: '..' } }] }),
    named: 'id: cannot be . or ..',
    isUntold: true,
  },
  { message: () => ({ notify: ['11\u200b'] }), named: 'invisible character (U+200B)', isUntold: true },
  {
    message: () => ({ run: { fired_at: '2026-07-25 08:09:10' } }),
    named: 'fired_at: has no time zone',
    isUntold: true,
  },
];

test('by every way in, a failed run alerts whatever describes it, and what is left out is named', async () => {
  const world = await createWorld();
  const { admin, ways } = await openWays(world);
  await world.startWorker();
  const sent = await Promise.all(
    Object.entries(ways).map(async ([way, send]) => {
      const messages = CASES.map((each, index) => {
        const [tenant, channel] = [`${way}-${index}`, world.webhook(`${way}-${index}`)];
        const { event, job: ofJob, run: ofRun, ...rest } = each.message(channel);
        const described = { job: { ...job, ...ofJob }, run: { ...run, ...ofRun } };
        return event
          ? { tenant, event: sampleEvent({ ...event, ...described }), channels: [channel] }
          : { tenant, ...described, notify: [{ channel }], ...rest };
      });
      return { way, receipts: await send(messages) };
    }),
  );
  await world.drained();

  const { items: notices } = await world.notifier.notices.list({ limit: 500 });
  for (const { way, receipts } of sent) {
    for (const [index, { body = {}, named, isUntold }] of CASES.entries()) {
      const tenant = `${way}-${index}`;
      const bodies = world.receiver
        .to(`/${tenant}`)
        .map((request) => eventSchema.parse(JSON.parse(request.body)));
      const reasons = (receipts ?? notices).flatMap(
        (each) => (each.tenant === tenant && each.reason?.message) || [],
      );
      expect({ tenant, bodies, reasons: reasons.join() }).toMatchObject({
        tenant,
        bodies: isUntold ? [] : [{ type: 'job.failed', ...body }],
        reasons: named ? expect.stringContaining(named) : '',
      });
    }
  }

  await world.notifier.queues.pause('inbox');
  await world.inbox.add('unread', {
    job: { ...job, url: JOB_URL },
    run: { ...run, error: JOB_URL },
    notify: [],
  });
  const [{ id }] = (await world.notifier.tenant('stream-10').deliveries.list()).items;
  for (const path of [
    '/board/api/queues?activeQueue=inbox&status=latest&jobsPerPage=100',
    `/board/api/queues/deliveries/${id}`,
    `/console/deliveries/${id}`,
  ]) {
    const { text } = await admin.call(`GET ${path}`);
    expect(text).toContain('https://[hidden]@example.com/run?[hidden]');
    expect(text).not.toMatch(/hunter2|T0PSECRET/);
  }
});

test('a message of nested brackets takes no other with it, and what is past the limit is refused by that name', async () => {
  const world = await createWorld();
  const admin = await openAdmin(world);
  await world.startWorker();
  const ways = {
    http: async (text: string) => (await admin.call('POST /v1/messages', text)).body.detail,
    command: async (text: string) => (await world.run(['enqueue'], text)).stderr,
    stream: (text: string) => world.stream(text).then(() => undefined),
    inbox: (text: string) =>
      world.inbox.add('tick', { toJSON: () => JSON.parse(text) }).then(() => undefined),
  };
  const depth = 3000;
  const tooMany = JSON.stringify(Array(26).fill(Array(10_000).fill(0)));
  const tooLong = JSON.stringify('x'.repeat(8 * 2 ** 20));
  for (const [way, send] of Object.entries(ways)) {
    const good = JSON.stringify({ tenant: way, job, run, notify: [{ channel: world.webhook(way) }] });
    // Together they have more values than an entry may.
    await send(`[${`${'['.repeat(depth)}${']'.repeat(depth)},`.repeat(100)}${good}]`);
    for (const text of [tooMany, tooLong]) {
      const answer = await send(text);
      await world.drained();
      const notice = (await world.notifier.notices.list({ limit: 500 })).items.at(-1);
      expect([way, answer ?? notice?.reason?.message]).toEqual([
        way,
        expect.stringMatching(/8 MiB.*250,000/),
      ]);
    }
    expect(world.receiver.to(`/${way}`)).toHaveLength(1);
  }
});

test('large bodies take turns, which a small one does not wait for and a broken one gives up', async () => {
  const { url, call } = await openAdmin(await createWorld());
  const options = { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` } };
  const stalled = request(`${url}/v1/messages`, options).on('error', () => undefined);
  // More than the sockets hold, so it has its turn by the time that this is written.
  if (!stalled.write(' '.repeat(7.9 * 2 ** 20))) await once(stalled, 'drain');
  const answered: string[] = [];
  const large = call('POST /v1/messages', `${' '.repeat(2 ** 20)}[]`).then(() => answered.push('large'));
  for (let count = 0; count < 20; count++) await call('POST /v1/messages', []);
  answered.push('small');
  stalled.destroy();
  await large;
  expect(answered).toEqual(['small', 'large']);
});

test("a healthy job's mistake is noted once, again with an alert, and an array that is too long to each tenant", async () => {
  const world = await createWorld();
  await world.startWorker();
  const notify = [{ channel: world.webhook('a'), treshold: 3, on: ['job.failed', 'job.run.succeeded'] }];
  const reportOf = (id: number, success: boolean) => ({ job, run: { ...run, id, success }, notify });
  for (let id = 0; id < 5; id++) await world.stream(reportOf(id, true));
  await world.stream(reportOf(5, false));
  await world.stream(Array.from({ length: 1001 }, (_, index) => ({ tenant: `t${index % 2}` })));
  await world.drained();
  expect((await world.notifier.notices.list()).items).toMatchObject([
    { type: 'message.amended', job_id: 7 },
    { type: 'message.amended', job_id: 7 },
    { type: 'message.rejected', tenant: 't0' },
    { type: 'message.rejected', tenant: 't1' },
  ]);
});

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { toSeconds } from '../../src/base/text.js';
import { sampleEvent } from '../support/events.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

interface Rule {
  channel: unknown;
  on?: string[];
  threshold?: number;
  repeat_every?: number | null;
}

function report(
  jobId: number,
  runId: number,
  success: boolean,
  notify: Rule[],
  firedAt = 1_800_000_000 + runId * 60,
) {
  const { job, run } = sampleEvent({
    job: { id: jobId },
    run: { id: runId, success, fired_at: toSeconds(firedAt * 1000) },
  });
  return { job, run, notify };
}

/** Reports runs such as "FFS", each with its rule, and gives the incident event that each one led to. */
async function play(world: World, steps: [string, Omit<Rule, 'channel'> | null][]) {
  const told: string[] = [];
  for (const [runs, rule] of steps) {
    for (const result of runs) {
      const receipts = await world.notifier.enqueue(
        report(7, told.length, result === 'S', rule ? [{ channel: world.webhook(1), ...rule }] : []),
      );
      told.push(receipts.map(({ event_id }) => event_id?.split('_')[3][0]).join('') || '.');
    }
  }
  return told.join('');
}

test.each<[string, Parameters<typeof play>[1], string]>([
  ['the default', [['SFFSS', {}]], '.f.r.'],
  ['a threshold', [['FFSFFFFS', { threshold: 3 }]], '.....f.r'],
  ['repeats', [['FFFFFFFS', { threshold: 2, repeat_every: 2 }]], '.f.f.f.r'],
  ['recoveries alone', [['FSFFS', { threshold: 2, on: ['job.recovered'] }]], '....r'],
  [
    'a lowered threshold',
    [
      ['FFF', { threshold: 9 }],
      ['FFS', { threshold: 2 }],
    ],
    '...f.r',
  ],
  [
    'a lowered threshold with no further failure',
    [
      ['FFF', { threshold: 9 }],
      ['S', { threshold: 2 }],
    ],
    '....',
  ],
  [
    'a raised threshold',
    [
      ['F', {}],
      ['FFS', { threshold: 3 }],
    ],
    'f..r',
  ],
  [
    'a rule added in an incident',
    [
      ['FF', null],
      ['FS', { threshold: 3 }],
    ],
    '..fr',
  ],
  [
    'failures asked for in an incident',
    [
      ['FF', { on: ['job.recovered'] }],
      ['FS', {}],
    ],
    '..fr',
  ],
])('%s', async (_name, steps, expected) => {
  expect(await play(await createWorld(), steps)).toBe(expected);
});

test('the largest array, sent again, is all duplicates; and the state outlives a year', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  const runs = Array.from({ length: 1000 }, (_, id) =>
    report(7, id, id % 3 === 2, [{ channel: 1, threshold: 2 }]),
  );
  const receipts = await world.notifier.enqueue(runs);
  expect(receipts).toHaveLength(666);
  expect(await world.notifier.enqueue(runs)).toEqual(
    receipts.map((receipt) => ({ ...receipt, status: 'duplicate' })),
  );
  expect(await world.redis.client.hget('{cronengine}:incident:7', 'failures')).toBe('1');
  expect(await world.redis.client.ttl('{cronengine}:incident:7')).toBeGreaterThan(367 * 86_400);
});

test('a bad definition is named on a run that sends nothing', async () => {
  const world = await createWorld();
  expect(
    await world.notifier.enqueue(report(7, 1, true, [{ channel: world.webhook(1, { secert: 'x' }) }])),
  ).toMatchObject([
    { status: 'rejected', channel_id: '1', delivery_id: null, reason: { code: 'invalid_channel' } },
  ]);
});

/** The rules as the docs state them, for one job whose rules do not change. */
function model(reports: ReturnType<typeof report>[]) {
  const events: { path: string; type: string; run: number; incident?: object }[] = [];
  const [seen, healthy] = [new Set<number>(), new Set<number>()];
  let row: string[] = [];
  let latest = '';
  for (const { run, notify } of reports) {
    if (seen.has(run.id)) continue;
    seen.add(run.id);
    if (run.success && row.length === 0) healthy.add(run.id);
    const place = `${run.fired_at} ${String(run.id).padStart(2, '0')}`;
    const ends = run.success && place >= latest;
    if (!run.success) [row, latest] = [[...row, run.fired_at], place > latest ? place : latest];
    for (const { channel, on = [], threshold = 1, repeat_every } of notify) {
      const send = (type: string, incident?: object) =>
        on.includes(type) && events.push({ path: `/${channel}`, type, run: run.id, incident });
      const [past, incident] = [row.length - threshold, { failures: row.length, started_at: row[0] }];
      if (ends && past >= 0) send('job.recovered', incident);
      if (!run.success && (past === 0 || (past > 0 && repeat_every && past % repeat_every === 0)))
        send('job.failed', incident);
      send(run.success ? 'job.run.succeeded' : 'job.run.failed');
    }
    if (ends) [row, latest] = [[], ''];
  }
  return { events, healthy };
}

test('random runs with repeats, through the inbox and the stream to two workers, give the events of a plain model', async () => {
  const world = await createWorld();
  for (const id of [0, 1, 2]) await world.notifier.channels.put(world.webhook(id));
  await Promise.all([world.spawnWorker(), world.spawnWorker()]);

  const rule = fc.record({
    on: fc.subarray(['job.failed', 'job.recovered', 'job.run.failed', 'job.run.succeeded']),
    threshold: fc.integer({ min: 1, max: 4 }),
    repeat_every: fc.option(fc.integer({ min: 1, max: 3 })),
  });
  // Ids come in any order and some come twice; clocks are wrong.
  const runs = fc.array(fc.tuple(fc.nat(40), fc.nat(2_000_000_000)), { minLength: 30, maxLength: 40 });
  const history = fc.record({
    rules: fc.tuple(rule, rule, rule),
    runs,
    successes: fc.subarray([...Array(41).keys()], { maxLength: 20 }),
    batch: fc.integer({ min: 1, max: 8 }),
  });
  const jobs = fc
    .sample(history, { seed: 20260725, numRuns: 20 })
    .map(({ rules, runs, successes, batch }, jobId) => {
      const notify = rules.map((fields, channel) => ({ channel, ...fields }));
      const drawn = runs.map(([id, firedAt]) => report(jobId, id, successes.includes(id), notify, firedAt));
      // A healthy success is not stored, so it comes again only with its whole call, as from a producer that retries.
      const { healthy } = model(drawn);
      const all = drawn.filter(
        ({ run }, index) => !healthy.has(run.id) || runs.findIndex(([id]) => id === run.id) === index,
      );
      const calls = [];
      for (let start = 0; start < all.length; start += batch)
        calls.push(
          ...Array(start % 3 === 0 ? 2 : 1).fill(batch === 1 ? all[start] : all.slice(start, start + batch)),
        );
      return { calls, reports: calls.flat() };
    });

  await Promise.all(
    jobs.map(async ({ calls }, jobId) => {
      for (const data of calls) await (jobId % 2 ? world.stream(data) : world.inbox.add('runs', data));
    }),
  );
  await world.drained(50_000);

  const received = world.receiver.requests.map(({ path, body }) => ({ path, ...JSON.parse(body) }));
  expect(received.filter(({ type }) => type === 'job.recovered').length).toBeGreaterThan(10);
  jobs.forEach(({ reports }, jobId) => {
    const actual = received
      .filter(({ job }) => job.id === jobId)
      .map(({ path, type, run, incident }) => ({ path, type, run: run.id, incident }));
    const expected = model(reports).events;
    for (const path of ['/0', '/1', '/2']) {
      const incidents = (events: typeof expected) =>
        events.filter((event) => event.path === path && event.incident);
      const everyRun = (events: typeof expected) =>
        events
          .filter((event) => event.path === path && !event.incident)
          .sort((left, right) => left.run - right.run);
      expect(incidents(actual)).toEqual(incidents(expected));
      expect(everyRun(actual)).toEqual(everyRun(expected));
    }
  });
}, 90_000);

test('a channel whose alert was refused hears of the incident once it is mended', async () => {
  const world = await createWorld();
  const statuses: string[] = [];
  for (const [runId, fields] of [{ secert: 'x' }, { secert: 'x' }, {}, {}].entries()) {
    const receipts = await world.notifier.enqueue(
      report(7, runId, false, [{ channel: world.webhook(1, fields) }]),
    );
    statuses.push(receipts.find(({ delivery_id }) => delivery_id)?.status ?? 'nothing');
  }
  expect(statuses).toEqual(['rejected', 'nothing', 'queued', 'nothing']);
});

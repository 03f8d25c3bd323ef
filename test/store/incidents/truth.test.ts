// What a channel last heard is what is true, whatever changes while a job is down.
import { describe, expect, test } from '@jest/globals';
import { toSeconds } from '../../../src/base/text.js';
import type { Delivery } from '../../../src/index.js';
import { createAccept } from '../../../src/intake/accept.js';
import { readInboxCall } from '../../../src/intake/read-call.js';
import { DELIVERED, REFUSED, RETRY, slack, useDispatcher, webhook } from '../../dispatch/direct.js';
import { acceptTest, answerAll } from '../../dispatch/steps.js';
import { sampleEvent } from '../../support/events.js';
import { incidentKeys } from '../../support/stored.js';
import { senderBy } from './support.js';

const openDispatcher = useDispatcher();

const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];
const PAGER = { id: 'pager', type: 'pagerduty', routing_key: 'a'.repeat(32) };
const CLOSE = { action: 'close', job: { id: 7 } };
const mail = (to: string) => ({ id: 'mail', type: 'email', to });
const muteFor = (milliseconds: number) => ({
  action: 'mute',
  job: { id: 7 },
  until: toSeconds(Date.now() + milliseconds),
});

describe.each(['library', 'stream'] as const)('through the %s', (way) => {
  async function open(settings = {}) {
    const direct = await openDispatcher({ NOTIFY_DIGESTS: 'false', ...settings });
    const [send, heard, answers] = [
      senderBy(direct, way),
      new Array<Delivery>(),
      new Map<string, typeof DELIVERED>(),
    ];
    let runId = 0;

    function report(success: boolean, notify: unknown[], changes = {}, jobId = 7) {
      direct.pass(3000);
      const run = { id: ++runId, success, fired_at: toSeconds(Date.now() - 1000), ...changes };
      const event = sampleEvent({ job: { id: jobId }, run });
      return { job: event.job, run: event.run, notify };
    }

    /** Lets all that is due be answered, and gives what was delivered as `<channel> <failed or recovered>`. */
    async function told(afterMs = 0) {
      const from = heard.length;
      direct.pass(afterMs);
      for (let rounds = 0; rounds < 3; rounds++, direct.pass(1100)) {
        for (let started; (started = await direct.run()).length > 0;) {
          for (const id of started) {
            const delivery = await direct.notifier.deliveries.get(id);
            const outcome = answers.get(delivery.channel_id!) ?? DELIVERED;
            if (outcome === DELIVERED) heard.push(delivery);
            await direct.answer(id, outcome);
          }
        }
      }
      return heard
        .slice(from)
        .map(({ channel_id, event }) => `${channel_id} ${event.type.slice(4)}`)
        .sort((left, right) => left.split(' ')[0].localeCompare(right.split(' ')[0]));
    }

    const run = (...given: Parameters<typeof report>) => send(report(...given)).then(() => told());
    return { ...direct.notifier, direct, send, report, told, run, heard, answers };
  }

  test.each([[[]], [[{ channel: 'other' }]]])(
    'a pager is resolved by a success whose rules are %j',
    async (notify) => {
      const { run, direct } = await open();
      await direct.put(webhook('other'));
      await run(false, [
        { channel: PAGER, recover_after: 3 },
        { channel: webhook('a'), on: ['job.failed'] },
      ]);
      expect([await run(true, notify), await incidentKeys(direct.client)]).toEqual([['pager recovered'], []]);
    },
  );

  test.each([
    'was disabled',
    'refused it, until it was changed',
    'refused it, until it took a test',
    'refused it for a while',
  ])('a channel that %s gets its recovery once it works', async (trouble) => {
    const { run, told, channels, answers, direct } = await open();
    await run(false, [{ channel: webhook('a') }]);
    if (trouble === 'was disabled') await channels.disable('a');
    else answers.set('a', trouble.endsWith('test') ? { kind: 'gone', message: 'No such hook.' } : REFUSED);
    expect(await run(true, ['a'])).toEqual([]);
    answers.clear();
    if (trouble === 'was disabled') await channels.enable('a');
    else if (trouble.endsWith('changed')) await direct.put(webhook('a', 'mended'));
    else if (trouble.endsWith('test')) await acceptTest(direct, 'a');
    expect(await told(trouble.endsWith('while') ? 10 * MINUTE_MS : 0)).toContain('a recovered');
    expect([await told(DAY_MS), await incidentKeys(direct.client)]).toEqual([[], []]);
  });

  test('an alert that met a 404 goes when the URL is mended, with no further run', async () => {
    const { run, told, send, answers } = await open();
    answers.set('a', REFUSED);
    await run(false, [{ channel: webhook('a') }]);
    answers.clear();
    await send({ action: 'put_channel', channel: webhook('a', 'mended') });
    expect(await told()).toEqual(['a failed']);
  });

  test('a new address is alerted, and a new secret or key changes nothing', async () => {
    const { run, told, direct, incidents, heard } = await open();
    await run(false, [{ channel: mail('opps@example.com') }, { channel: webhook('a') }]);
    await direct.put(mail('ops@example.com'));
    await direct.put({ ...webhook('a'), secret: 'new', headers: { Authorization: 'Bearer new' } });
    expect((await incidents.get(7)).channels.map(({ told }) => told)).toEqual([true, false]);
    expect(await told()).toEqual(['mail failed']);
    expect(heard.at(-1).event.incident.reminder).toBeUndefined();
  });

  test('after a failure that is dated tomorrow, later runs count', async () => {
    const { run } = await open();
    const rules = [{ channel: webhook('a') }];
    await run(false, rules, { fired_at: toSeconds(Date.now() + DAY_MS) });
    expect([await run(true, rules), await run(false, rules)]).toEqual([['a recovered'], ['a failed']]);
  });

  test('a failure that was fired before the latest success is told with its recovery', async () => {
    const { run, incidents, jobs, heard } = await open();
    const rules = [{ channel: webhook('a'), recover_after: 3 }];
    await run(true, rules, { id: 20 });
    expect(await run(false, rules, { id: 10, fired_at: toSeconds(Date.now() - HOUR_MS) })).toEqual([
      'a failed',
      'a recovered',
    ]);
    expect(heard[1].event.run).toMatchObject({ id: 20, success: true, duration_ms: 812, error: null });
    expect([(await incidents.list()).items, (await jobs.get(7)).status]).toEqual([[], 'up']);
  });

  test.each([[[1, 2, 1, 2, 1]], [[0, 0, 0, 0, 0]]])(
    'runs with the ids %j are new runs, and their repeats are not',
    async (ids) => {
      const { report, send, told, heard } = await open();
      const rules = [
        { channel: webhook('a') },
        { channel: webhook('all'), on: ['job.run.failed', 'job.run.succeeded'] },
      ];
      const reports = ids.map((id, index) => report(index % 2 === 1, rules, { id }));
      for (const message of [...reports, ...reports]) await send(message).then(() => told());
      expect(
        heard.filter(({ channel_id }) => channel_id === 'a').map(({ event }) => event.run.fired_at),
      ).toEqual(reports.map(({ run }) => run.fired_at));
      expect([heard.length, new Set(heard.map(({ event_id }) => event_id)).size]).toEqual([10, 10]);
      expect(heard.map(({ event_id }) => event_id)).toContain(`evt_7_${ids[0]}_failed`);
    },
  );

  test.each([
    [5000, 1],
    [0, 0],
  ])(
    'with dates %d ms ahead and ids that rise by %d, a success and a failure that come again end nothing',
    async (aheadMs, step) => {
      const { report, send, told } = await open();
      const fired_at = toSeconds(Date.now() + 6000 + aheadMs);
      const messages = [true, false].map((success, index) =>
        report(success, [{ channel: PAGER }], { id: index * step, fired_at }),
      );
      await send(messages);
      expect([await told(90_000), await send(messages).then(() => told())]).toEqual([['pager failed'], []]);
    },
  );

  test('a recovery that fails is sent again, though a muted incident came and went meanwhile, and says when it ended', async () => {
    const { run, report, send, told, answers, heard } = await open();
    const rules = [{ channel: PAGER }];
    await run(false, rules);
    await send([muteFor(HOUR_MS), ...[true, false, true].map((success) => report(success, rules))]);
    answers.set('pager', REFUSED);
    await run(true, rules);
    answers.clear();
    expect(await told(11 * MINUTE_MS)).toEqual(['pager recovered']);
    const { run: latest, incident } = heard.at(-1)!.event;
    expect(Date.parse(latest.fired_at) - Date.parse(incident.ended_at)).toBe(3000);
  });

  test('a close sends no recovery that had failed, and a failure after many closes alerts', async () => {
    const { run, report, send, told, answers, direct } = await open();
    await run(false, [{ channel: webhook('a') }]);
    answers.set('a', REFUSED);
    await run(true, ['a']);
    await run(false, [{ channel: 'a', threshold: 2 }]);
    answers.clear();
    await send(CLOSE);
    expect(await told(DAY_MS)).toEqual([]);

    await direct.notifier.enqueue(
      Array.from({ length: 450 }, (_, count) =>
        report(false, [{ channel: 'a', repeat_every: 1 }], {}, count % 3),
      ),
    );
    await send([...[0, 1, 2].map((id) => ({ ...CLOSE, job: { id } })), report(false, ['a'], {}, 2)]);
    await direct.run();
    expect((await direct.notifier.incidents.get(2)).channels).toEqual([{ channel_id: 'a', told: false }]);
  });

  test('a reminder that is cancelled stops no later one', async () => {
    const { run, told, deliveries, queues } = await open();
    await run(false, [{ channel: webhook('a'), repeat_every_seconds: 3600 }]);
    await queues.pause('deliveries');
    await told(HOUR_MS);
    expect((await deliveries.cancelMany()).cancelled).toBe(1);
    await queues.resume('deliveries');
    expect([await told(), await told(HOUR_MS)]).toEqual([[], ['a failed']]);
  });

  test('a close cancels the alerts that retry, resolves a pager, and sends nothing else', async () => {
    const { run, send, told, answers, deliveries, notices, direct } = await open();
    const rules = [{ channel: PAGER }, { channel: webhook('told') }, { channel: webhook('retrying') }];
    answers.set('retrying', RETRY);
    await run(false, rules);
    answers.clear();
    await send(CLOSE);
    expect([await told(HOUR_MS), await incidentKeys(direct.client), (await notices.list()).items]).toEqual([
      ['pager recovered'],
      [],
      [],
    ]);
    expect((await deliveries.list({ channel: 'retrying' })).items).toMatchObject([
      { reason: { code: 'cancelled' } },
    ]);
    expect(await run(false, rules)).toEqual(['pager failed', 'retrying failed', 'told failed']);
  });

  test('a close keeps its place among the reports, also when they are sent twice', async () => {
    const { report, send, told, incidents } = await open();
    const rules = [{ channel: PAGER }];
    await send([report(false, rules), CLOSE]);
    expect([await told(), (await incidents.list()).items]).toEqual([[], []]);
    const messages = [CLOSE, report(false, rules)];
    for (let times = 0; times < 2; times++) await send(messages);
    expect([await told(), (await incidents.list()).items.length]).toEqual([['pager failed'], 1]);
  });

  test('an alert that is being sent at a close is not tried again', async () => {
    const { report, send, told, direct } = await open();
    await send(report(false, [{ channel: PAGER }]));
    const [id] = await direct.run();
    await send(CLOSE);
    await direct.answer(id, RETRY, { isUnanswered: true });
    expect(await told()).toEqual(['pager recovered']);
  });

  test('a mute sends only the recovery of a channel that was alerted, and its end tells what is still down', async () => {
    const { run, send, told, jobs } = await open();
    const rules = [
      { channel: webhook('a'), repeat_every: 1 },
      { channel: webhook('b'), threshold: 2, on: ['job.failed', 'job.recovered', 'job.run.failed'] },
    ];
    await run(false, rules);
    const mute = muteFor(HOUR_MS);
    await send(mute);
    expect([
      await run(false, rules),
      await run(true, rules),
      await run(false, rules),
      await run(false, rules),
    ]).toEqual([[], ['a recovered'], [], []]);
    expect(await jobs.get(7)).toMatchObject({ status: 'down', muted_until: mute.until });
    expect([await told(58 * MINUTE_MS), await told(2 * MINUTE_MS)]).toEqual([[], ['a failed', 'b failed']]);
  });

  test("a tenant's mute covers its jobs alone, and null ends it", async () => {
    const { report, send, told, tenants } = await open();
    const mute = { ...muteFor(DAY_MS), job: undefined, tenant: 'acme' };
    const failureOf = (tenant: string) => ({ ...report(false, [{ channel: webhook(tenant) }]), tenant });
    await send([mute, failureOf('acme'), failureOf('other')]);
    expect([await told(), (await tenants.get('acme')).muted_until]).toEqual([['other failed'], mute.until]);
    await send({ ...mute, until: null });
    expect([await told(), (await tenants.get('acme')).muted_until]).toEqual([['acme failed'], null]);
  });

  test('reminders come by time with no run, each with an id of its own, for 35 days', async () => {
    const { run, told, heard } = await open();
    await run(false, [{ channel: webhook('a'), repeat_every_seconds: 864_000 }]);
    const counts: number[] = [];
    for (let days = 5; days <= 50; days += 5) counts.push((await told(5 * DAY_MS)).length);
    expect(counts.join('')).toBe('0101010000');
    expect(new Set(heard.map(({ event_id }) => event_id)).size).toBe(4);
    expect(heard.map(({ event }) => event.incident.reminder)).toEqual([undefined, true, true, true]);
  });

  test.each([
    ['has failed for good', REFUSED, 0],
    ['has waited for 10 minutes', RETRY, 10 * MINUTE_MS],
  ])('a fallback is alerted when the alert %s, and has the recovery too', async (_name, outcome, afterMs) => {
    const { run, told, direct, answers, heard, overview } = await open();
    await direct.put(mail('ops@example.com'));
    answers.set('chat', outcome);
    const rules = [{ channel: { ...slack('chat'), fallback: 'mail' } }];
    const atOnce = await run(false, rules);
    expect([atOnce, await told(afterMs), await run(false, rules)].flat()).toEqual(['mail failed']);
    expect(atOnce).toHaveLength(afterMs === 0 ? 1 : 0);
    expect(heard[0]).toMatchObject({
      fallback_for: 'chat',
      event: { fallback: { channel_id: 'chat', channel_type: 'slack', reason: outcome.message } },
    });
    expect([(await overview()).untold_incidents, await run(true, rules)]).toEqual([0, ['mail recovered']]);
  });

  test('fallbacks do not chain, and the incident counts as untold', async () => {
    const { run, told, direct, answers, overview, deliveries } = await open();
    await direct.put(webhook('third'));
    await direct.put({ ...webhook('second'), fallback: 'third' });
    answers.set('first', REFUSED).set('second', REFUSED);
    await run(false, [{ channel: { ...webhook('first'), fallback: 'second' } }]);
    expect([
      (await overview()).untold_incidents,
      await told(HOUR_MS),
      (await overview()).untold_incidents,
    ]).toEqual([0, [], 1]);
    expect((await deliveries.list({ channel: 'second' })).items).not.toEqual([]);
  });

  test('alerts that are cancelled in bulk are not sent by themselves, and no recovery follows them', async () => {
    const { report, send, told, deliveries, direct } = await open();
    const reports = (success: boolean) =>
      Array.from({ length: 150 }, (_, job) => report(success, [{ channel: webhook('a') }], {}, job));
    await send(reports(false));
    expect([
      await deliveries.cancelMany({ dry_run: true }),
      await deliveries.cancelMany({ job: 999 }),
      await deliveries.cancelMany(),
    ]).toEqual([
      { cancelled: 150, in_flight: 0, dry_run: true },
      { cancelled: 0, in_flight: 0, dry_run: false },
      { cancelled: 150, in_flight: 0, dry_run: false },
    ]);
    await direct.put(webhook('a', 'changed'));
    expect(await told(DAY_MS)).toEqual([]);
    await send(reports(true));
    expect(await deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 150 });
    expect([await told(), await incidentKeys(direct.client)]).toEqual([[], []]);
  });

  test('a channel is deleted, and stored again, in the order of the messages', async () => {
    const { send, channels } = await open();
    const [put, remove] = [
      { action: 'put_channel', channel: webhook('a') },
      { action: 'delete_channel', channel: 'a' },
    ];
    const counts: number[] = [];
    for (const messages of [[put], [put, remove], [remove, put], [remove], [put]])
      counts.push(await send(messages).then(async () => (await channels.list()).items.length));
    expect(counts).toEqual([1, 0, 1, 0, 1]);
  });

  test('a job is known from its first report, even a refused one, until 35 days after its last', async () => {
    const { report, send, jobs, direct } = await open();
    const [failure, success] = [report(false, []), report(true, [])];
    await send([
      failure,
      success,
      { ...report(true, [], {}, 8), run: { id: 1, success: true } },
      report(false, [], {}, 9),
    ]);
    expect(await jobs.get(7)).toEqual({
      id: 7,
      name: 'Nightly invoice sync',
      status: 'up',
      last_run: { id: 2, success: true, fired_at: success.run.fired_at },
      last_failure_at: failure.run.fired_at,
      muted_until: null,
      last_refusal: null,
    });
    expect(await jobs.get(8)).toMatchObject({
      last_run: null,
      last_refusal: { reason: { message: expect.stringContaining('run.fired_at') } },
    });
    direct.pass(35 * DAY_MS + 1000);
    expect((await jobs.list()).items).toMatchObject([{ id: 9, status: 'down' }]);
  });
});

test('a close overtakes a report that is still in the stream, and no later one', async () => {
  const direct = await openDispatcher();
  const { job, run } = sampleEvent();
  const send = senderBy(direct, 'stream');
  const close = () => direct.notifier.incidents.close(7).catch(() => undefined);
  await send({ job, run, notify: [webhook('a')] }, async () => (direct.pass(5), close()));
  expect(await direct.run()).toEqual([]);
  direct.pass(5);
  await send({ job, run: { ...run, id: run.id + 1 }, notify: ['a'] });
  expect(await direct.run()).toHaveLength(1);
});

test('a close that is read again alone leaves the incident that a later entry has started', async () => {
  const direct = await openDispatcher();
  const { context, notifier } = direct;
  const accept = createAccept(context, () => Promise.resolve(undefined));
  const { messages } = readInboxCall(CLOSE, context.policy, Date.now());
  direct.pass(5);
  const { job, run } = sampleEvent();
  await senderBy(direct, 'stream')({ job, run, notify: [webhook('a')] });
  await accept(messages);
  expect((await notifier.jobs.get(7)).status).toBe('down');
});

test('cancelling an alert that never went cancels the recovery behind it', async () => {
  const direct = await openDispatcher();
  const { job, run } = sampleEvent();
  const [alert] = await direct.notifier.enqueue(
    [false, true].map((success, id) => ({ job, run: { ...run, id, success }, notify: [webhook('a')] })),
  );
  await direct.notifier.deliveries.cancel(alert.delivery_id!);
  expect([await answerAll(direct), await incidentKeys(direct.client)]).toEqual([[], []]);
});

test('jobs are listed by any part of their name, page by page, within a tenant or across all', async () => {
  const { notifier } = await openDispatcher();
  const { job, run } = sampleEvent({ type: 'job.run.succeeded' });
  const tenants = [undefined, 'big', 'small'];
  await notifier.enqueue(
    Array.from({ length: 900 }, (_, id) => ({
      tenant: tenants[id < 700 ? 1 : id < 890 ? 0 : 2],
      job: { ...job, id, name: id % 10 === 0 ? `Über ${id}` : 'Other' },
      run,
      notify: [],
    })),
  );
  const ids: number[] = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await notifier.jobs.list({ name: ' üBER', limit: 7, cursor });
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.next_cursor;
  }
  expect(ids.sort((left, right) => left - right)).toEqual(Array.from({ length: 90 }, (_, id) => 10 * id));
  expect((await notifier.tenant('small').jobs.list()).items).toHaveLength(10);
  await expect(notifier.tenant('small').jobs.get(0)).rejects.toMatchObject({ code: 'not_found' });
});

test.each([
  [{ action: 'pause', job: { id: 7 } }, /^action: must be one of close, mute/],
  [{ action: 'close' }, /^job: is missing/],
  [{ action: 'mute', job: { id: 7 } }, /^until: is missing/],
  [{ action: 'mute', until: null }, /^job: is missing/],
  [{ action: 'mute', tenant: 'acme', job_id: 7, until: null }, /job_id/],
  [{ action: 'mute', job: { id: 7 }, until: '2999-01-01T00:00:00Z' }, /^until: is more than 30 days ahead/],
])('%j is refused by its cause', async (message, cause) => {
  const { notifier } = await openDispatcher();
  await expect(notifier.enqueue(message)).rejects.toThrow(cause);
});

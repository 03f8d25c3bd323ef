import { expect, test } from '@jest/globals';
import { verdictOn } from '../../../src/admin/console/pages/verdict.js';
import { html } from '../../../src/admin/console/html.js';
import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import { useWorld, type World } from '../../support/world.js';
import { openConsole, report } from './client.js';
import { SLOW_RETRIES } from './scene.js';

const createWorld = useWorld();

async function running(changes = {}) {
  const world = await createWorld(changes);
  await world.startWorker();
  return { world, acme: world.notifier.tenant('acme'), ...(await openConsole(world)) };
}

const waitsFor = (world: World, id: string, reason: string) =>
  waitFor(
    `a wait for ${reason}`,
    async () => (await world.notifier.deliveries.get(id)).waiting?.reason === reason,
  );

/** Gives the first of so many alerts, all held for an hour. */
async function holdAlerts(world: World, count: number) {
  world.receiver.on(
    '/a',
    (_request, response) => void response.writeHead(429, { 'retry-after': '3600' }).end(),
  );
  const alertOf = (id: number) => report({ id }, false, [{ channel: world.webhook('a') }]);
  const [{ delivery_id }] = await world.notifier.enqueue(alertOf(0));
  await waitsFor(world, delivery_id!, 'retry_after');
  for (let id = 1; id < count; id++) await world.notifier.enqueue(alertOf(id));
  return delivery_id!;
}

test('alerts that a 429 holds are on the overview, and their channel is not green', async () => {
  const { world, open } = await running();
  const id = await holdAlerts(world, 40);
  const [overview, channel] = [await open(''), await open('/channel?tenant=acme&id=a')];
  expect(overview.text).toMatch(
    /40 deliveries must wait, as a receiver asked for a pause.*Channels in trouble.*held/,
  );
  expect(overview.text).not.toContain('Nothing is wrong');
  expect(channel.text).toMatch(/a held .*The receiver has asked for a pause\. Not before/);
  expect(channel.labels).not.toContain('Send a test');
  expect((await open('/tenant?id=acme')).text).toContain('Channels in trouble 1 1 held, 0 active');
  expect(channel.source).not.toContain('badge good');
  expect((await open(`/deliveries/${id}`)).labels).not.toContain('Send now');
});

test('a paused queue does not hide a Retry-After', async () => {
  const { world, open } = await running();
  const id = await holdAlerts(world, 1);
  await world.notifier.queues.pause('deliveries');
  expect((await open(`/deliveries/${id}`)).text).toMatch(
    /paused\. Even if it is resumed, this does not go before .*in (59 min|1 h)/,
  );
});

test("a customer's dead hook is shown apart from what is ours, until the trouble spreads", async () => {
  const { world, open } = await running();
  world.receiver.on('/a', () => 404);
  await world.stream([report({ id: 1 }, false, [{ channel: world.webhook('a') }, { channel: 'unknown' }])]);
  await world.drained();
  const { text, source } = await open('');
  expect(text).toMatch(/^The service is working.*Customers' own trouble.*1 channel is failing/);
  expect(source).not.toMatch(/verdict (bad|warning)/);

  const overview = await world.notifier.overview();
  const verdictWith = (troubled: number) =>
    String(
      html`${verdictOn({ overview, notices: [], hindrances: [{ words: 'A provider refuses us.', isOurs: false }], customers: { all: 5000, troubled } })}`,
    );
  expect(verdictWith(1)).toContain('The service is working');
  overview.waiting.busy = { count: 3, longest_seconds: 3600 };
  expect(verdictWith(1)).toMatch(/The service is working[^]*own trouble[^]*a slow receiver has held/);
  expect(verdictWith(500)).toMatch(/The service needs you[^]*500 of 5,000 customers/);
});

test('mail with no relay says so, and is not offered to be sent now', async () => {
  const { world, open } = await running();
  const [{ delivery_id: id }] = await world.notifier.enqueue(
    report({ id: 1 }, false, [{ channel: { id: 'mail', type: 'email', to: 'someone@example.com' } }]),
  );
  await waitsFor(world, id!, 'shortage');
  const page = await open(`/deliveries/${id}`);
  expect(page.text).toContain('no mail relay');
  expect([page.text.includes('Not before'), page.labels.includes('Send now')]).toEqual([false, false]);
  const sent = await open(`/actions/send?id=${id}`, { method: 'POST' });
  expect(sent.source).toMatch(/result warning[^>]*>[^<]*no mail relay/);
});

test('an action is done once, by a double click or by two operators on two servers, and both hear of it', async () => {
  const { world, acme, open } = await running(SLOW_RETRIES);
  const other = await openConsole(world);
  world.receiver.on('/a', () => 404);
  world.receiver.on('/b', () => 503);
  const receipts = await acme.enqueue(
    report({ id: 1 }, false, [{ channel: world.webhook('a') }, { channel: world.webhook('b') }]),
  );
  const [failed, pending] = receipts.map(({ delivery_id }) => delivery_id!);
  await Promise.all([world.finished(receipts[0]), waitsFor(world, pending, 'backoff')]);

  for (const [path, button, result, requests] of [
    [`/actions/replay?id=${failed}`, 'Replay it', 'The delivery was queued again.', 1],
    ['/replay?tenant=acme', 'Replay 1 delivery', 'Queued 1 delivery again.', 1],
    ['/channel?tenant=acme&id=a', 'Send a test', 'The test failed.', 1],
    [`/actions/cancel?id=${pending}`, 'Cancel the delivery', 'The delivery is cancelled.', 0],
  ] as const) {
    const [before, mine, theirs] = [world.receiver.to('/a').length, await open(path), await other.open(path)];
    const answers = await Promise.all([mine.press(button), mine.press(button), theirs.press(button)]);
    await world.finished(receipts[0]);
    answers.push(await theirs.press(button));
    await world.finished(receipts[0]);
    expect(answers.map(({ text }) => text.slice(0, result.length))).toEqual(Array(4).fill(result));
    expect([button, world.receiver.to('/a').length - before]).toEqual([button, requests]);
  }
});

test('an action does not apply to a state that was not shown', async () => {
  const { world, acme, open } = await running();
  const [alert] = await acme.enqueue(report({ id: 1 }, false, [{ channel: world.webhook('a') }]));
  const question = `/actions/replay?id=${(await world.finished(alert)).id}`;

  const beforeReplay = await open(question);
  await acme.deliveries.replay(alert.delivery_id!);
  await world.finished(alert);
  expect(await beforeReplay.press('Replay it')).toMatchObject({
    status: 409,
    text: expect.stringContaining('replayed since it was shown'),
  });

  const beforeRecovery = await open(question);
  await world.finished((await acme.enqueue(report({ id: 1 }, true, [{ channel: 'a' }])))[0]);
  expect((await beforeRecovery.press('Replay it')).text).toMatch(
    /It was not replayed\. A newer alert or recovery/,
  );
  expect(world.receiver.requests).toHaveLength(3);

  const disabled = await (await open('/channel?tenant=acme&id=a')).press('Disable…', 'Disable the channel');
  await disabled.press('Enable', 'Disable…', 'Disable the channel');
  expect((await disabled.press('Enable')).text).toMatch(/Nothing was done.*The channel is disabled/);
  expect((await acme.channels.get('a')).status).toBe('disabled');
  await acme.enqueue(report({ id: 2 }, false, []));
  const beforeRelapse = await open('/actions/close?tenant=acme&job=2');
  const relapse = report({ id: 2 }, false);
  relapse.run.fired_at = new Date(Date.now() + 2000).toISOString();
  await acme.enqueue([report({ id: 2 }, true), relapse]);
  expect((await beforeRelapse.press('Close the incident')).text).toContain('another incident');
  expect((await acme.jobs.get(2)).status).toBe('down');

  const old = await open('/actions/enable?tenant=acme&id=a', { method: 'POST', body: 'shown=1' });
  expect(old.text).toContain('about a day old');
});

test('replaying an alert whose recovery failed too warns, and claims nothing that has not happened', async () => {
  const { world, acme, open } = await running();
  world.receiver.on('/a', () => 400);
  const ids: string[] = [];
  for (const success of [false, true])
    ids.push(
      (
        await world.finished(
          (await acme.enqueue(report({ id: 1 }, success, [{ channel: world.webhook('a') }])))[0],
        )
      ).id,
    );
  const { text, labels } = await open(`/actions/replay?id=${ids[0]}`);
  expect([text, labels]).toEqual([
    expect.stringContaining('The job is no longer down'),
    expect.arrayContaining(['Replay it anyway']),
  ]);

  await world.finished((await acme.enqueue(report({ id: 1 }, false, [{ channel: 'a' }])))[0]);
  const [single, bulk] = [await open(`/actions/replay?id=${ids[1]}`), await open('/replay')];
  expect([single.text, bulk.text]).toEqual([
    expect.stringContaining('The job is down again'),
    expect.stringContaining('1 would be skipped'),
  ]);
  expect(single.text + bulk.text).not.toMatch(/gone out|has reached/);
});

test('every link leads to a page, whatever a message named, and notices are sentences', async () => {
  const { world, open } = await running();
  await world.stream([
    report({ id: 1 }, false, [
      { channel: null },
      { channel: world.webhook('whsec_rotation') },
      { channel: 'later', threshold: 9 },
    ]),
    report({ id: 2 }, true, [{ channel: { id: 'wrong', type: 'webhook', url: 'none' } }]),
    { tenant: 'newcomer', event: { job: { id: 3 } }, channels: [] },
    { tenant: 'other', event: sampleEvent({ id: 'whsec_event' }), channels: ['unknown'] },
  ]);
  await world.drained();
  const notices = await open('/notices');
  expect(notices.text).toMatch(/A message about Job 3 was refused\./);
  expect(notices.text).toMatch(
    /A message about Nightly invoice sync to wrong was refused\. The URL is not valid/,
  );
  expect((await open('/job?tenant=acme&id=1')).text).toMatch(/a channel with no usable id ?not told/);

  const paths = new Set(['/notices', '/jobs', '/deliveries']);
  for (const path of paths) {
    const { status, controls } = await open(path);
    expect([path, status]).toEqual([path, 200]);
    for (const { to, isButton } of controls)
      if (!isButton && !/state=|status=|untold=|^\/(replay|cancel)/.test(to)) paths.add(to);
  }
  expect([...paths]).toEqual(
    expect.arrayContaining(['/channel?tenant=acme&id=whsec_rotation', '/tenant?id=newcomer']),
  );
});

test('a filter that names nothing is no all-clear, and a channel is found without its tenant', async () => {
  const { world, acme, open } = await running();
  world.receiver.on('/a', () => 400);
  await world.finished((await acme.enqueue(report({ id: 1 }, false, [{ channel: world.webhook('a') }])))[0]);
  for (const page of ['incidents', 'deliveries', 'channels', 'jobs', 'notices', 'replay', 'cancel'])
    expect(await open(`/${page}?tenant=amce`)).toMatchObject({
      status: 404,
      text: expect.stringMatching(/There is no tenant “amce”[^.]*\.[^.]*\.$/),
    });
  expect((await open('/replay?tenant=acme&channel=b')).text).toContain(
    'No channel of this tenant has the id or name “b”',
  );
  expect((await open('/replay?channel=a')).text).toMatch(
    /1 delivery would be replayed This covers deliveries to a of tenant acme/,
  );
});

test('long ids that differ at the end look different, and a question names its own in full', async () => {
  const world = await createWorld();
  const { open } = await openConsole(world);
  const ids = ['one', 'two'].map((end) => `${'production-'.repeat(12)}${end}`);
  await world.notifier.enqueue(
    ids.map((id) => ({
      ...report({ id: 1, name: id }, false, [{ channel: world.webhook(id) }]),
      tenant: id,
    })),
  );
  for (const page of ['/channels', '/tenants', '/jobs', '/incidents', '/deliveries']) {
    const labels = (await open(page)).labels.filter((label) => label.startsWith('production'));
    expect(new Set(labels.map((label) => label.slice(-3)))).toEqual(new Set(['one', 'two']));
  }
  expect((await open(`/actions/disable?tenant=${ids[0]}&id=${ids[0]}`)).text).toContain(
    `to ${ids[0]} of tenant ${ids[0]},`,
  );
});

test('a channel shows all that is true of it, and no failure is promised while the queue is paused', async () => {
  const { world, acme, open } = await running();
  world.receiver.on('/a', () => 404);
  await world.finished((await acme.enqueue(report({ id: 1 }, false, [{ channel: world.webhook('a') }])))[0]);
  await world.notifier.queues.pause('deliveries');
  const [waiting] = await acme.enqueue(report({ id: 2 }, false, [{ channel: 'a' }]));
  const question = await open('/actions/disable?tenant=acme&id=a');
  expect(question.text).toContain(
    'will wait until the queue is resumed, and fail then unless it is enabled first',
  );
  await question.press('Disable the channel');
  expect((await open(`/deliveries/${waiting.delivery_id}`)).text).toContain(
    'if that is still so when the queue is resumed',
  );
  await world.notifier.queues.resume('deliveries');
  expect((await world.finished(waiting)).reason?.code).toBe('channel_disabled');
  expect((await open(`/deliveries/${waiting.delivery_id}`)).labels).not.toContain('Replay…');

  await world.notifier.tenants.suspend('acme');
  const { text, labels } = await open('/channel?tenant=acme&id=a');
  expect(text).toMatch(
    /a disabled suspended failing .*It is disabled, and its tenant is suspended.*enabled and its tenant resumed.*HTTP 404/,
  );
  expect((await open('/tenant?id=acme')).text).toContain('Channels in trouble 1 all suspended');
  expect(labels.slice(1, 3)).toEqual(['Enable', 'Resume the tenant']);
});

test("no page shows the password or query of a job's URL, where its name or a response quotes it", async () => {
  const { world, acme, open, request } = await running();
  const url = 'https://cron:hunter2hunter2@example.com/run?key=0123456789abcdef';
  // What is kept of an answer ends inside the key.
  const echo = (body: string) => body.padEnd(1024 - url.length + 3) + url;
  world.receiver.on('/a', ({ body }, response) => void response.writeHead(400).end(echo(body)));
  const receipts = await acme.enqueue(
    [`Call ${url}`, 'Sync 0123456789abcdef'].map((name, id) =>
      report({ id, name, url }, false, [{ channel: world.webhook('a') }]),
    ),
  );
  await world.drained();
  const id = receipts[0].delivery_id;
  for (const path of [
    '',
    '/jobs',
    '/incidents',
    '/deliveries',
    '/notices',
    '/job?tenant=acme&id=0',
    '/tenant?id=acme',
    '/search?id=call',
    `/deliveries/${id}`,
    `/actions/replay?id=${id}`,
  ]) {
    const { source } = await open(path);
    expect([path, source.includes('[hidden]'), /hunter2|0123456789a/.test(source)]).toEqual([
      path,
      true,
      false,
    ]);
  }
  const logs = await request(`/board/api/queues/deliveries/${id}/logs`);
  expect([logs.source.includes('[hidden]'), /hunter2|0123456789a/.test(logs.source)]).toEqual([true, false]);
});

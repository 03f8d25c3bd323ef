import { expect, test } from '@jest/globals';
import { toSeconds } from '../../../src/base/text.js';
import { waitFor } from '../../support/wait.js';
import { useWorld } from '../../support/world.js';
import { openConsole, report } from './client.js';
import { SLOW_RETRIES, stageIncident } from './scene.js';

const createWorld = useWorld();

test('search and filters take any part of a name, and show whose it is', async () => {
  const world = await createWorld();
  const { open, search } = await openConsole(world);
  const channel = world.webhook(12, { name: 'Acme on-call' });
  await world.notifier.enqueue([
    report({ id: 1, name: 'Nightly Überweisung' }, false, [{ channel }]),
    { ...report({ id: 1, name: 'Nightly backup' }, true), tenant: 'globex' },
    ...Array.from({ length: 60 }, (_, index) => report({ id: 100 + index, name: `Ping ${index}` }, true)),
  ]);
  const found = async (text: string) =>
    open((await search(text)).headers.get('location')!.slice('/console'.length));
  expect((await found('üBERw')).path).toBe('/job?tenant=acme&id=1');
  expect((await found('ON-CALL')).path).toBe('/channel?tenant=acme&id=12');
  expect((await found('nightly')).text).toMatch(
    /Nightly Überweisung cron job 1 ?acme ?down ?Nightly backup cron job 1 ?globex ?up/,
  );
  // What stands beside a name in its record is not searched.
  expect((await search('Z\n\n200')).text).toContain('Nothing has this');

  await world.notifier.enqueue([
    report({ id: 1, name: 'Monthly Überweisung' }, false, [{ channel }]),
    report({ id: 2, name: 'STRASSE' }, true),
  ]);
  expect([(await found('monthly')).path, (await found('Straße')).path]).toEqual([
    '/job?tenant=acme&id=1',
    '/job?tenant=acme&id=2',
  ]);
  await world.notifier.enqueue(report({ id: 1, name: 'Nightly Überweisung' }, false, [{ channel }]));
  expect((await search('monthly')).text).toContain('Nothing has this');

  const first = await (await found('ping')).press('More cron jobs have this in their name.');
  expect(
    [...first.labels, ...(await first.press('Next page')).labels].filter((label) => /^Ping/.test(label)),
  ).toHaveLength(60);

  expect((await open('/deliveries?job=weisung&channel=on-call')).path).toBe(
    '/deliveries?tenant=acme&job=1&channel=12',
  );
  const choice = await open('/deliveries?job=nightly&state=pending');
  expect(choice.text).toContain('Which cron job do you mean?');
  expect((await choice.press('Nightly backup')).path).toBe('/deliveries?tenant=globex&job=1&state=pending');
  // A page shows any white space as one space, and names are copied from pages.
  await world.notifier.enqueue(
    report({ id: 3, name: 'Wide  job' }, false, [{ channel: world.webhook(13, { name: 'Wide  hook' }) }]),
  );
  for (const typed of ['wide job', 'wide hook', 'ping  59'])
    expect((await found(typed)).path).toMatch(/^\/(job|channel)\?/);
  expect((await open('/channels?name=acme')).labels).toContain('Acme on-call (12)');
});

test("a job's page explains each kind of silence", async () => {
  const world = await createWorld();
  const { open } = await openConsole(world);
  const notify = [{ channel: world.webhook('a'), threshold: 3 }];
  const until = toSeconds(Date.now() + 3_600_000);
  await world.notifier.enqueue([
    ...[false, true].map((success) => report({ id: 1 }, success, notify)),
    ...[false, false].map((success) => report({ id: 2 }, success, notify)),
    { tenant: 'acme', action: 'mute', job: { id: 3 }, until },
    report({ id: 3 }, false, [{ channel: 'a' }]),
    { ...report({ id: 4 }, false, notify), run: { id: 1, success: 'perhaps' } },
    report({ id: 5 }, false),
  ]);
  for (const [id, words] of Object.entries({
    1: /It is healthy\. ?Its latest run, \d+, succeeded at .*It last failed at .*no delivery since/,
    2: /nobody has been alerted.*under threshold ?Its threshold is 3 failed runs in a row, and the job is at 2/,
    3: /It is muted until .*Its alert is kept back while the job is muted/,
    4: /A report of it was refused at .*run\.success: must be.*No run report of it has been accepted/,
    5: /Its reports name no channel/,
    6: /It has never been reported/,
  }))
    expect((await open(`/job?tenant=acme&id=${id}`)).text).toMatch(words);
  expect((await open('/job?tenant=amce&id=1')).text).toContain('There is no such tenant.');
  expect((await open('/job?id=1')).text).toContain('never been reported without a tenant');
});

test('a job that is down shows every channel of its rules, and the alert that told each', async () => {
  const world = await createWorld(SLOW_RETRIES);
  await world.startWorker();
  const { open } = await openConsole(world);
  world.receiver.on('/dead', () => 404);
  await world.notifier.tenant('acme').channels.put(world.webhook('spare'));
  const notify = [
    { channel: world.webhook('told'), on: ['job.failed', 'job.run.failed'], repeat_every: 5 },
    { channel: world.webhook('dead', { fallback: 'spare' }) },
    { channel: world.webhook('late'), threshold: 99 },
    { channel: world.webhook('glad'), on: ['job.recovered'] },
    { channel: world.webhook('runs'), on: ['job.run.failed'] },
  ];
  const receipts = await world.notifier.enqueue(
    Array.from({ length: 25 }, () => report({ id: 7 }, false, notify)),
  );
  await waitFor('the fallback', () => world.receiver.to('/spare').length > 0);
  await world.drained();

  const page = await open('/job?tenant=acme&id=7');
  for (const row of [
    /dead ?not told ?Its latest alert: The receiver answered HTTP 404/,
    /glad ?wants no alert ?Its rule asks for the recovery, but for no alert/,
    /late ?under threshold ?Its threshold is 99/,
    /runs ?wants no alert ?Its rule asks only for the events of every run/,
    /spare in place of dead ?told/,
  ])
    expect(page.text).toMatch(row);
  const [ofSpare, ofTold] = page.controls.filter(({ label }) => label === 'The alert that told it');
  expect(ofTold.to).toBe(
    `/deliveries/${receipts.find(({ channel_id, event_id }) => channel_id === 'told' && !event_id!.includes('_run_'))!.delivery_id}`,
  );
  expect((await open(ofSpare.to)).text).toMatch(/In place of ?dead/);
  expect((await open('/channel?tenant=acme&id=dead')).text).toMatch(
    /Fallback ?spare.*Last failure .*HTTP 404/,
  );
});

test("a tenant's page leads with its totals, and incidents can be filtered to the untold", async () => {
  const world = await createWorld(SLOW_RETRIES);
  const { acme } = await stageIncident(world);
  const { open } = await openConsole(world);
  // More than one script looks through.
  await world.finished(
    (await acme.enqueue(report({ id: 8, name: 'Unheard' }, false, [{ channel: 'unknown' }])))[0],
  );
  for (const from of [100, 700])
    await acme.enqueue(Array.from({ length: 600 }, (_, index) => report({ id: from + index }, false)));
  await world.finished(
    (await acme.enqueue(report({ id: 9, name: 'Unseen' }, false, [{ channel: 'unknown' }])))[0],
  );

  const page = await open('/tenant?id=acme');
  expect(page.text).toMatch(
    /Jobs down 1,203 .*Nobody told 2 .*Channels in trouble 1 1 failing, 2 active Pending 1 .*Before a retry ?1/,
  );
  expect(page.text).toMatch(/down webhook ?active ?The receiver answered HTTP 503/);
  expect((await page.press('2')).labels.filter((label) => !/^(all|untold|acme|Clear)$/.test(label))).toEqual([
    'Unseen',
    'Unheard',
  ]);
  const switchedOff = await page.press('Mute…', 'For 8 h', 'Suspend…', 'Suspend the tenant');
  expect(switchedOff.text).toMatch(/suspended since \d.*muted since \d.*Until .*in [78] h/);
  expect((await open('/job?tenant=acme&id=8')).text).toContain('Its tenant is muted until');
  await switchedOff.press('End the mute');
  expect((await world.notifier.tenants.get('acme')).muted_until).toBeNull();
});

test('a job can be muted and closed, and what is pending cancelled in bulk', async () => {
  const world = await createWorld();
  const [{ open }, acme] = [await openConsole(world), world.notifier.tenant('acme')];
  await acme.enqueue([1, 2, 3].map((id) => report({ id }, false, [{ channel: world.webhook('a') }])));

  const muted = await (await open('/job?tenant=acme&id=1')).press('Mute…', 'For 1 d');
  expect(Date.parse((await acme.jobs.get(1)).muted_until!) - Date.now()).toBeCloseTo(86_400_000, -5);
  expect((await acme.jobs.get(2)).muted_until).toBeNull();
  const closed = await muted.press('End the mute', 'Close the incident…', 'Close the incident');
  expect(closed.text).toContain('Its latest run failed, but its incident was closed.');
  expect(await acme.jobs.get(1)).toMatchObject({ status: 'up', muted_until: null });
  expect((await open('/actions/mute?tenant=acme&jbo=2', { method: 'POST' })).status).toBe(400);

  const count = await (await open('/channel?tenant=acme&id=a')).press('Cancel pending…');
  const countedAt = Date.now();
  await waitFor('a later millisecond', () => Date.now() > countedAt);
  await acme.enqueue(report({ id: 4 }, false, [{ channel: 'a' }]));
  expect((await count.press('Cancel 2 deliveries')).text).toContain('Cancelled 2 deliveries.');
  expect((await acme.deliveries.list({ state: 'pending' })).items).toMatchObject([
    { event: { job: { id: 4 } } },
  ]);
});

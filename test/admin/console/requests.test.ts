import { expect, jest, test } from '@jest/globals';
import { readPeriod } from '../../../src/admin/console/input.js';
import { readShortages } from '../../../src/operations/shortages.js';
import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import { useWorld } from '../../support/world.js';
import { TOKEN } from '../admin.js';
import { openConsole } from './client.js';
import { SLOW_RETRIES, stageIncident } from './scene.js';

const createWorld = useWorld();

test('asks a browser to sign in, allows no script, and changes nothing on a GET', async () => {
  const world = await createWorld();
  const { request } = await openConsole(world);
  for (const path of ['/', '/console', '/console/unknown']) {
    const { status, headers } = await request(path, { headers: { authorization: '' } });
    expect([status, headers.get('www-authenticate')]).toEqual([401, expect.stringMatching(/^Basic /)]);
  }
  const { headers, text } = await request('/console');
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none';/);
  expect(headers.get('content-security-policy')).not.toMatch(/script|unsafe/);
  expect(text).toContain('No worker is running');

  await world.startWorker();
  expect((await request('/console/actions/pause?id=deliveries')).status).toBe(200);
  expect((await request('/console/')).text).toContain('Nothing is wrong');
  await world.notifier.queues.pause('inbox');
  expect((await request('/console/actions/resume?id=inbox')).status).toBe(303);
  expect(await world.context.queues.inbox.isPaused()).toBe(true);
});

test('the overview does not call all well when a message was refused', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { request } = await openConsole(world);
  await world.stream('not JSON');
  await waitFor('the notice', async () => (await world.notifier.notices.list()).items.length > 0);
  expect((await request('/console')).text).toContain('A message was refused in the last 15 minutes.');
});

test('the overview does not call all well when workers cannot send, or Redis is too full for new messages', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { request } = await openConsole(world);
  const [{ delivery_id }] = await world.notifier.enqueue({
    event: sampleEvent(),
    channels: [{ id: 'mail', type: 'email', to: 'someone@example.com' }],
  });
  const page = await waitFor('the wait', async () => {
    const { text } = await request(`/console/deliveries/${delivery_id}`);
    return text.includes('has no mail relay') && text;
  });
  await waitFor('the shortage', async () => (await readShortages(world.context.store)).length > 0);
  expect((await request('/console')).text).toMatch(
    /The service needs you.*Give every worker NOTIFY_SMTP_URL/,
  );
  expect(page).toContain('It goes when that is mended');

  const [, used] = /used_memory:(\d+)/.exec(await world.redis.client.info('memory'))!;
  world.onEnd(() => world.redis.client.config('SET', 'maxmemory', 0));
  await world.redis.client.config('SET', 'maxmemory', Math.round(Number(used) / 0.88));
  expect((await request('/console')).text).toMatch(/Redis has reached \d+% of its maxmemory/);
});

test('finds any id as it is pasted, in whichever tenant has it', async () => {
  const world = await createWorld(SLOW_RETRIES);
  const { pending, event } = await stageIncident(world);
  const { request, search } = await openConsole(world);
  await world.notifier.channels.put(world.webhook('../#a b', { url: world.receiver.url('/odd') }));
  for (const [pasted, path] of [
    [' acme\n', '/tenant?id=acme'],
    ['"told",', '/channel?tenant=acme&id=told'],
    ['\u200bdown\u00a0', '/channel?tenant=acme&id=down'],
    ['../#a b', '/channel?id=..%2F%23a+b'],
    ['Job #7', '/job?tenant=acme&id=7'],
    ['"job_id":7,', '/job?tenant=acme&id=7'],
    ['"channel_id": "told"', '/channel?tenant=acme&id=told'],
    [`cronengine.delivery_id=${pending}`, `/deliveries/${pending}`],
    [event, `/deliveries?tenant=acme&event=${event}`],
    [` ${pending.toUpperCase()}.`, `/deliveries/${pending}`],
  ]) {
    expect([pasted, (await search(pasted)).headers.get('location')]).toEqual([pasted, `/console${path}`]);
    expect((await request(`/console${path}`)).status).toBe(200);
  }
  expect((await search('acme\ttold')).text).toContain('Nothing has this as its whole id');

  // More tenants than one call looks through.
  const others = Array.from({ length: 120 }, (_, index) => ({
    tenant: `t${index}`,
    event: sampleEvent({ job: { id: 8 } }),
    channels: [world.webhook(index === 110 ? 'told' : 'hook')],
  }));
  await world.notifier.enqueue(others);
  const several = await request((await search('told')).headers.get('location')!);
  expect(several.text).toMatch(/told channel ?t110 ?active ?told channel ?acme/);
  const first = await request('/console/search?id=hook');
  const onward = /href="([^"]*cursor[^"]*)"/.exec(first.source)![1].replace('&amp;', '&');
  const found = (first.text + (await request(onward)).text).match(/hook channel ?t\d+/g);
  expect(new Set(found).size).toBe(119);
});

test('a credential that is pasted in place of an id is neither shown nor logged', async () => {
  const world = await createWorld();
  const { request, search } = await openConsole(world);
  for (const secret of ['https://hooks.slack.com/services/T0/B0/s3cret', 'whsec_s3cret', TOKEN]) {
    const encoded = encodeURIComponent(secret);
    for (const { status, source } of [
      await search(secret),
      await request(`/console/deliveries?channel=${encoded}`),
      await request(`/console/deliveries/${encoded}`),
      await request(`/console/actions/test?id=${encoded}`, { method: 'POST' }),
    ]) {
      expect([status, source]).toEqual([400, expect.stringContaining('looks like a URL, a token or a key')]);
      expect(source + world.logs.join('')).not.toMatch(new RegExp(`s3cret|${TOKEN}`));
    }
  }
});

test('a mistaken filter is named, and never widens a list or a replay', async () => {
  const world = await createWorld(SLOW_RETRIES);
  const { acme, failed } = await stageIncident(world);
  const { request } = await openConsole(world);
  for (const [path, cause] of Object.entries({
    'deliveries?status=failed': 'status: is not known here',
    'deliveries?state=lost': 'state: must be one of pending, delivered, failed',
    'job?id=seven': 'job: must be a whole number',
    'deliveries?until=2026-02-30': 'until: must be an age',
    'channels?status=gone&status=failing': 'status: is given more than once',
    'notices?cursor=x': 'cursor: must be',
    'channel?tenant=acme': 'must be 1 to 200 characters',
  })) {
    expect(await request(`/console/${path}`)).toMatchObject({
      status: 400,
      text: expect.stringContaining(cause),
    });
  }
  expect((await request('/console/deliveries?state=+Failed')).source).toContain(failed);

  expect((await request('/console/actions/replay-many?chanel=told', { method: 'POST' })).status).toBe(400);
  expect((await acme.deliveries.get(failed)).attempts).toHaveLength(1);
  const late = await request(`/console/actions/cancel?id=${failed}`, { method: 'POST' });
  expect([late.status, late.text]).toEqual([
    409,
    expect.stringContaining('Cancelling the delivery was refused'),
  ]);
});

test('lists go on from page to page with their filters, and miss nothing', async () => {
  const world = await createWorld();
  await world.startWorker();
  const messages = (tenant: string) =>
    Array.from({ length: 60 }, (_, id) => ({
      tenant,
      event: sampleEvent({ job: { id } }),
      channels: ['unknown'],
    }));
  const receipts = await world.notifier.enqueue([...messages('other'), ...messages('acme')]);
  await world.drained();
  const { request } = await openConsole(world);
  const wanted = receipts.slice(60).map(({ delivery_id }) => delivery_id);
  for (const path of ['/console/deliveries?tenant=acme', '/console/notices?tenant=acme']) {
    const { source } = await request(path);
    const next = await request(/href="([^"]*cursor[^"]*)"/.exec(source)![1].replace('&amp;', '&'));
    expect((source + next.source).match(/(?<=\/deliveries\/)\w+/g)!.sort()).toEqual(wanted.sort());
    expect(next.text).not.toContain('Next page');
  }
});

test('only the server can put a result on a page', async () => {
  const { request } = await openConsole(await createWorld());
  const { headers } = await request('/console/actions/resume?id=inbox', { method: 'POST' });
  const [cookie] = headers.get('set-cookie')!.split(';');
  const payload = Buffer.from(JSON.stringify({ tone: 'good', text: 'All is resumed.' })).toString(
    'base64url',
  );
  const shows = async (path: string, cookie: string) =>
    (await request(path, { headers: { cookie } })).text.includes('is resumed.');
  expect(await shows('/console', cookie)).toBe(true);
  expect(await shows('/console/channels', cookie)).toBe(false);
  expect(await shows('/console', cookie.replace(/=[^.]*/, `=${payload}`))).toBe(false);
});

test.each([
  ['90 min ago', 'now', '2026-07-25T01:30:00Z', '2026-07-25T03:00:00Z'],
  ['2026-07-24', '2026-07-24', '2026-07-24T00:00:00Z', '2026-07-24T23:59:59Z'],
  ['23:00', '23:30', '2026-07-24T23:00:00Z', '2026-07-24T23:30:59Z'],
  ['1:05', '04:00:10 UTC', '2026-07-25T01:05:00Z', '2026-07-25T04:00:10Z'],
  ['2026-07-25T02:00:00+02:00', '1784948400', '2026-07-25T00:00:00Z', '2026-07-25T03:00:00Z'],
])('at 03:00, the period from %s to %s is read as meant', (since, until, ...meant) => {
  const now = jest.spyOn(Date, 'now').mockReturnValue(Date.parse('2026-07-25T03:00:00Z'));
  const period = readPeriod({ since, until });
  now.mockRestore();
  expect([period.since, period.until]).toEqual(meant);
});

import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { LONG_BACKOFF, send, settled } from '../dispatch/support.js';
import { sampleEvent } from '../support/events.js';
import { damageRuns } from '../support/stored.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { deliver, openAdmin, TOKEN } from './admin.js';
import { launchChromium } from './browser.js';

const createWorld = useWorld();
const MARKUP = '<img src=x onerror=alert(1)>';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const PHONE = { viewport: { width: 390, height: 844 } };

async function logIn(world: World, options = {}) {
  const { url, stop } = await openAdmin(world);
  const page = await browser.newPage({
    httpCredentials: { username: 'operator', password: TOKEN },
    locale: 'de-DE',
    ...options,
  });
  world.onEnd(() => page.close());
  const seen = { origins: new Set<string>(), troubles: [] as string[] };
  page.on('request', (request) => seen.origins.add(new URL(request.url()).origin));
  page.on('dialog', (dialog) => seen.troubles.push(`a dialog: ${dialog.message()}`));
  page.on('pageerror', (error) => seen.troubles.push(error.message));
  page.on('console', (line) => line.type() === 'error' && seen.troubles.push(line.text()));
  await page.goto(`${url}/board`);
  return {
    ...{ page, url, seen, stop },
    confirm: () => page.getByRole('button', { name: 'Confirm' }).click(),
    /** The icons of the controls that can be seen beside the jobs and the queue. */
    controls: () =>
      page
        .locator('main [class*="Actions-"] li svg:visible')
        .evaluateAll((icons) => icons.map((icon) => [...icon.classList].at(-1))),
  };
}

test('an operator logs in, opens a failed delivery, reads its attempts, retries it and sees it delivered', async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2' });
  await world.startWorker();
  world.receiver.on('/11', (_request, response) => void response.writeHead(503).end(`${MARKUP}\nbusy`));
  const [receipt] = await world.notifier.enqueue({
    event: sampleEvent({ job: { name: MARKUP } }),
    channels: [world.webhook(11)],
  });
  const { id } = await world.finished(receipt);

  const { page, url, seen, confirm, controls } = await logIn(world);
  await page.locator('main a[href$="deliveries?status=failed"]').click();
  await page.getByRole('link', { name: id }).click();
  await page.waitForURL(`**/${id}*`);
  await page.getByRole('button', { name: 'Retry all' }).waitFor({ state: 'detached' });
  await page.getByRole('heading', { name: `job.failed · ${MARKUP} (job 7) · channel 11` }).waitFor();
  await page.getByText('The receiver answered HTTP 503.', { exact: true }).waitFor();

  await page.getByRole('tab', { name: 'Logs' }).click();
  const lines = page.locator('li[data-line-number]');
  await lines.first().waitFor();
  const attempt = String.raw`^\S+Z The receiver answered HTTP 503\. \(127\.0\.0\.1, \d+ ms\)`;
  expect(await lines.allTextContents()).toEqual([
    expect.stringMatching(
      String.raw`${attempt} Next attempt at \S+Z\. Response: <img src=x onerror=alert\(1\)> busy$`,
    ),
    expect.stringMatching(`${attempt} Response: `),
  ]);
  expect(await page.locator('main img').count()).toBe(0);
  expect(await controls()).toEqual(['lucide-refresh-cw']);

  world.receiver.on('/11', () => 200);
  await page.locator('main button:has(.lucide-refresh-cw)').click();
  await confirm();
  await waitFor('the third request', () => world.receiver.requests.length === 3);
  expect((await world.finished(receipt)).state).toBe('delivered');
  await page.goto(`${url}/board/queue/deliveries?status=completed`);
  await page.getByRole('link', { name: id }).waitFor();
  await page.getByRole('tab', { name: 'Logs' }).click();
  await page.getByText('Delivered with HTTP 200.').waitFor();
  expect(await controls()).toEqual(['lucide-refresh-cw']);
  expect(seen).toEqual({ origins: new Set([url]), troubles: [] });
});

test('a job that is not a delivery can be removed, and an inbox job that was set aside can be retried', async () => {
  const world = await createWorld();
  await world.startWorker();
  await deliver(world, 1, 404);
  await world.context.queues.deliveries.add('stray', {});
  const mend = await damageRuns(world.redis.client, 7);
  const { job, run } = sampleEvent();
  await world.inbox.add('run', { job, run, notify: [{ channel: world.webhook(2) }] });
  await world.drained();

  const { page, url, confirm, controls } = await logIn(world);
  await page.goto(`${url}/board/queue/deliveries?status=failed`);
  await page.getByText('not a delivery').first().waitFor();
  expect((await controls()).filter((icon) => icon === 'lucide-trash-2')).toHaveLength(1);
  await page.locator('main button:has(.lucide-trash-2):visible').click();
  await confirm();
  await waitFor('the job to go', async () => (await world.context.queues.deliveries.getFailedCount()) === 1);

  await mend();
  await page.goto(`${url}/board/queue/inbox?status=failed`);
  await page.locator('main button:has(.lucide-refresh-cw):visible').click();
  await confirm();
  await waitFor('the alert', () => world.receiver.to('/2').length);
});

test('on a phone, the board offers no retry that would mislead or be refused, and says what retry all skipped', async () => {
  const world = await createWorld();
  await world.startWorker();
  await deliver(world, 1, 404);
  await deliver(world, 1, 200, sampleEvent({ type: 'job.recovered' }));
  await world.inbox.add(MARKUP, { job: { name: MARKUP }, run: {} });
  await world.drained();

  const { page, url, seen, confirm, controls } = await logIn(world, PHONE);
  await page.locator('main a[href$="deliveries?status=failed"]').waitFor();
  await page.locator('main [aria-haspopup="menu"]:visible').first().click();
  await page.getByRole('menuitem', { name: 'Sort by' }).waitFor();
  expect(await page.getByRole('menuitem').allTextContents()).toEqual([
    'Pause all',
    'Retry 2 failed jobs in all queues',
    'Sort by',
  ]);

  await page.goto(`${url}/board/queue/deliveries?status=failed`);
  await page.getByText('may mislead its reader. To send it anyway, use the console.').waitFor();
  expect(await controls()).toEqual(['lucide-refresh-cw']);
  await page.getByRole('button', { name: 'Retry all' }).click();
  await confirm();
  await page.getByText('Skipped 1. It leaves refused messages').first().waitFor();

  await page.goto(`${url}/board/queue/inbox?status=failed`);
  await page.getByText(`run report · ${MARKUP}`).waitFor();
  await page.getByRole('note').getByText('by the stream are not shown').waitFor();
  expect(await controls()).toEqual(['lucide-trash-2', 'lucide-trash-2']);
  await page.locator('main button:has(.lucide-trash-2)').last().click();
  await confirm();
  await waitFor('the job to go', async () => (await world.inbox.getFailedCount()) === 0);

  await world.notifier.queues.pause('inbox');
  await page.reload();
  await page.getByRole('status').getByText('This queue is paused.').waitFor();

  await page.evaluate(() => {
    const settings = JSON.parse(localStorage['board-settings']);
    localStorage['board-settings'] = JSON.stringify({
      ...settings,
      state: { ...settings.state, language: 'de-DE' },
    });
  });
  await page.goto(`${url}/board/queue/deliveries?status=failed`);
  const warning = page.locator('[title="Group: would mislead"]');
  expect(await warning.evaluate((label) => getComputedStyle(label, '::after').content)).toContain(
    'irreführend',
  );
  expect(await controls()).toEqual(['lucide-refresh-cw']);
  await page.getByRole('button', { name: 'Alle wiederholen' }).click();
  await page.getByRole('button', { name: 'Bestätigen' }).click();
  await page.getByText('Übersprungen: 1.').first().waitFor();
  expect(seen).toEqual({ origins: new Set([url]), troubles: [] });
});

test('an operator reads why deliveries wait, cancels, sends, pauses, resumes, and is told when the server is down', async () => {
  const world = await createWorld(LONG_BACKOFF);
  world.receiver.on('/1', () => 503);
  await world.startWorker();
  const [alert] = await send(world, world.webhook(1), 1, 'job.failed');
  await waitFor('the attempt', () => world.receiver.requests.length);
  const [recovery] = await send(world, 1, 1, 'job.recovered');
  await waitFor('the early attempt', () => world.receiver.requests.length === 2);
  await settled(world, 0);
  const { waiting } = await world.notifier.deliveries.get(alert.delivery_id!);

  const { page, url, seen, stop, confirm } = await logIn(world);
  const cardOf = ({ delivery_id }: typeof alert) =>
    page.locator('[class^="card-"]', { hasText: delivery_id! });
  await page.goto(`${url}/board/queue/deliveries?status=delayed`);
  await cardOf(alert)
    .getByText(`could not be made. Not before ${waiting?.until?.slice(0, 17)}`)
    .waitFor();
  expect(
    await page
      .getByText(/Will run at|delayed for|Promote all|Clean all/)
      .filter({ visible: true })
      .count(),
  ).toBe(0);
  expect(await cardOf(alert).getByRole('link', { name: 'Console' }).getAttribute('href')).toBe(
    `/console/deliveries/${alert.delivery_id}`,
  );
  await page.goto(`${url}/board/queue/deliveries?status=prioritized`);
  await cardOf(recovery).getByText('It waits for an older failure or recovery').waitFor();
  expect(await cardOf(recovery).locator('[class^="jobActions-"] button:visible').count()).toBe(1);

  await cardOf(recovery).locator('button:has(.lucide-trash-2)').click();
  await confirm();
  expect((await world.finished(recovery)).reason?.code).toBe('cancelled');
  world.receiver.on('/1', () => 200);
  await page.goto(`${url}/board/queue/deliveries?status=delayed`);
  await cardOf(alert).locator('button:has(.lucide-corner-up-left)').click();
  await confirm();
  expect((await world.finished(alert)).state).toBe('delivered');

  for (const action of ['Pause', 'Resume']) {
    await page.locator('main [aria-haspopup="menu"]:visible').click();
    await page.getByRole('menuitem', { name: action }).waitFor();
    expect(await page.getByRole('menuitem').allTextContents()).toEqual(['Retry all 1 failed jobs', action]);
    await page.getByRole('menuitem', { name: action }).click();
    await confirm();
    await waitFor(
      action,
      async () => (await world.notifier.queues.list())[0].paused === (action === 'Pause'),
    );
  }
  await page.locator('header [aria-haspopup="menu"]:visible').click();
  expect(await page.getByRole('menuitem', { name: 'Console' }).getAttribute('href')).toBe('/console');
  expect(seen).toEqual({ origins: new Set([url]), troubles: [] });

  await page.keyboard.press('Escape');
  await page.locator('main [aria-haspopup="menu"]:visible').click();
  await page.getByRole('menuitem', { name: 'Pause' }).click();
  await stop();
  await confirm();
  await page.getByRole('alert').getByText('did not answer, so that action may not have been').waitFor();
});

test('an action says that it failed when a proxy answers it, or Redis is full', async () => {
  const world = await createWorld();
  const worker = await world.startWorker();
  await deliver(world, 1, 404);
  await worker.stop();
  const { page, url, confirm } = await logIn(world);
  await page.goto(`${url}/board/queue/deliveries?status=failed`);
  const retryAll = page.getByRole('button', { name: 'Retry all' });
  const warningOf = (cause: string) =>
    page.getByRole('alert').getByText(`${cause}, so that action may not have been carried out`);

  await page.route('**/retry/failed', (route) => route.fulfill({ status: 502, body: 'Bad gateway' }), {
    times: 1,
  });
  await retryAll.click();
  await confirm();
  await warningOf('HTTP 502').waitFor();
  const success = page.locator('[data-type="success"]').first();
  await success.waitFor({ state: 'attached' });
  expect(await success.isVisible()).toBe(false);

  await page.locator('main [aria-haspopup="menu"]:visible').click();
  await page.getByRole('menuitem', { name: 'Pause' }).click();
  await world.redis.client.config('SET', 'maxmemory', '1');
  world.onEnd(() => world.redis.client.config('SET', 'maxmemory', '0'));
  await confirm();
  await page.locator('[data-type="error"]').getByRole('heading', { name: 'Redis is full' }).waitFor();
  expect(await warningOf('HTTP 502').count()).toBe(0);
});

test('while Redis is down the board says only that, and it comes back by itself', async () => {
  const world = await createWorld();
  const worker = await world.startWorker();
  const { id } = await deliver(world, 1, 404);
  await worker.stop();
  await world.redis.client.save();
  const { page, url } = await logIn(world);
  await page.clock.install();
  await page.goto(`${url}/board/queue/deliveries?status=failed`);
  await page.getByRole('link', { name: id }).waitFor();

  await world.redis.kill();
  let restarted;
  const restart = () => (restarted ??= world.redis.start());
  world.onEnd(restart);
  // The page's own handling of the first would leave it blank, and of the second would list the failed delivery.
  // A poll may have hidden them already.
  await page.getByRole('tab', { name: 'Logs', includeHidden: true }).dispatchEvent('click');
  await page.locator('main a[href$="status=completed"]').dispatchEvent('click');
  await page.getByRole('alert').getByText('The queues cannot be read').waitFor();
  expect(await page.locator('body').innerText()).toMatch(/^The queues cannot be read.* Redis at .*$/);

  await restart();
  await waitFor('the page to be back', async () => {
    await page.clock.fastForward(5000).catch(() => undefined);
    return page.getByText('No completed jobs').isVisible();
  });
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('a retry that another operator has made meanwhile is not sent again', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { id } = await deliver(world, 1, 404);
  const { page, url, confirm } = await logIn(world);
  await page.clock.install();
  await page.goto(`${url}/board/queue/deliveries/${id}`);
  await page.locator('main button:has(.lucide-refresh-cw)').click();

  world.receiver.on('/1', () => 200);
  await world.notifier.deliveries.replay(id);
  await world.drained();
  await Promise.all([page.waitForResponse('**/api/queues?*'), page.clock.fastForward(5000)]);
  await confirm();
  await page.getByRole('dialog').getByText('replayed since it was shown').waitFor();
  expect(world.receiver.requests).toHaveLength(2);
});

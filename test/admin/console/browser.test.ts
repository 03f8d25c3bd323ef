import { afterAll, beforeAll, expect, test } from '@jest/globals';
import axe from 'axe-core';
import type { Browser } from 'playwright-core';
import { waitFor } from '../../support/wait.js';
import { useWorld, type World } from '../../support/world.js';
import { openAdmin, TOKEN } from '../admin.js';
import { launchChromium } from '../browser.js';
import { report } from './client.js';
import { HOSTILE, SECRETS, SLOW_RETRIES, stageIncident } from './scene.js';

const createWorld = useWorld();
const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 360, height: 740 };
const SLOW_MS = 120_000;

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

async function logIn(world: World, viewport = DESKTOP) {
  const { url } = await openAdmin(world);
  const page = await browser.newPage({
    httpCredentials: { username: 'operator', password: TOKEN },
    viewport,
  });
  world.onEnd(() => page.close());
  const troubles: string[] = [];
  page.on('request', (request) => request.url().startsWith(url) || troubles.push(request.url()));
  page.on('dialog', (dialog) => troubles.push(`a dialog: ${dialog.message()}`));
  page.on('console', (line) => line.text().includes('Content Security') && troubles.push(line.text()));
  await page.goto(url);

  /** Clicks each control in turn, waits for the page that it leads to, and gives the last one's text. */
  async function press(...names: string[]) {
    for (const name of names) {
      const [main, named] = [page.locator('main'), { name, exact: true }];
      const control = main.getByRole('button', named).or(main.getByRole('link', named));
      await Promise.all([page.waitForEvent('load'), control.first().click()]);
    }
    return page.locator('main').innerText();
  }
  return { page, url, troubles, press, open: (path: string) => page.goto(`${url}/console${path}`) };
}

const actionsIn = ({ logs }: World) =>
  logs.map((line) => JSON.parse(line)).filter(({ msg }) => msg.startsWith('console action'));

test(
  'every page is accessible, fits its screen, keeps text as text and shows no credential',
  async () => {
    const world = await createWorld(SLOW_RETRIES);
    const { pending, failed, delivered } = await stageIncident(world);
    await world.notifier.enqueue(report({ id: 8, name: HOSTILE }, true));
    await world.notifier.queues.pause('inbox');
    const { page, open, troubles } = await logIn(world);
    await page.addInitScript(axe.source);

    for (const [path, shown] of Object.entries({
      '': 'The inbox queue is paused',
      '/deliveries': 'It waits to be tried again',
      '/deliveries?since=soon': 'since: must be an age',
      [`/deliveries/${pending}`]: 'Not before',
      [`/deliveries/${failed}`]: '<img src=x onerror=alert(1)>\\u202eWWW',
      '/incidents': '1 of 3 channels',
      '/job?tenant=acme&id=7': 'not told',
      '/channels': 'failing',
      [`/channel?tenant=acme&id=${encodeURIComponent(HOSTILE)}`]: 'HTTP 404',
      '/tenants': 'acme',
      '/tenant?id=acme': 'partly told',
      '/notices': 'delivery.failed',
      '/replay': '1 delivery would be replayed',
      [`/actions/replay?id=${delivered}`]: 'will get it twice',
      '/search?id=nobody': 'Nothing has this as its whole id',
      '/search?id=onerror': 'cron job 7',
      '/jobs': 'job 7',
      '/cancel': '1 delivery would be cancelled',
      '/actions/mute?tenant=acme&job=7': 'Mute this cron job?',
      '/nowhere': 'The console has no such page',
    })) {
      await open(path);
      expect(await page.locator('main').innerText()).toContain(shown);
      const source = await page.content();
      for (const hidden of [...SECRETS, TOKEN, '\u202e', '<img src="x"'])
        expect(source).not.toContain(hidden);

      // Each width and each scheme once: layout does not depend on colour.
      for (const [viewport, colorScheme] of [
        [DESKTOP, 'light'],
        [PHONE, 'dark'],
      ] as const) {
        await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme })]);
        const found =
          await page.evaluate(`axe.run({ preload: false, resultTypes: ['violations'] }).then(({ violations }) => ({
          violations: violations.map(({ id, nodes }) => id + ': ' + nodes[0].html),
          overflow: document.documentElement.scrollWidth - innerWidth,
          isDark: parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128,
        }))`);
        expect([path, found]).toEqual([
          path,
          { violations: [], overflow: 0, isDark: colorScheme === 'dark' },
        ]);
      }
    }
    expect(troubles).toEqual([]);
  },
  SLOW_MS,
);

test('by keyboard alone, an operator finds who was not told and why, and sends the alert now', async () => {
  const world = await createWorld(SLOW_RETRIES);
  const { answers, pending, acme } = await stageIncident(world);
  const { page, url } = await logIn(world);
  expect(page.url()).toBe(`${url}/console`);

  async function tabTo(text: string) {
    const label = '(document.activeElement.ariaLabel ?? document.activeElement.innerText).trim()';
    await waitFor(`the focus to reach ${text}`, async () => {
      await page.keyboard.press('Tab');
      return String(await page.evaluate(label)).startsWith(text);
    });
  }
  const enter = () => Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);

  await tabTo('A name, or the id');
  await page.keyboard.type(' 7 ');
  await enter();
  expect(await page.getByRole('row', { name: /^down/ }).innerText()).toMatch(
    /not told[^]*Not before \d[^]*HTTP 503/,
  );

  await tabTo(`pending: delivery ${pending}`);
  await enter();
  answers.down = 200;
  await tabTo('Send now');
  await enter();
  expect(await page.locator('[role=status]:focus').innerText()).toContain('as soon as a worker takes it');
  await world.finished({ delivery_id: pending });
  expect((await acme.incidents.get(7)).channels).toContainEqual({ channel_id: 'down', told: true });
  await page.reload();
  expect(await page.locator('main').innerText()).toContain('after 2 attempts');
  expect(await page.getByRole('status').count()).toBe(0);
});

test(
  'on a phone, each action does what it says, says what happened, and is logged',
  async () => {
    const world = await createWorld(SLOW_RETRIES);
    const { acme, answers, pending, delivered, ...scene } = await stageIncident(world);
    const recovery = await scene.report(true);
    const { page, open, press, troubles } = await logIn(world, PHONE);

    await open(`/deliveries/${recovery.pending}`);
    expect(await press()).toMatch(/older failure[^]*Ahead of it is this failure alert. It waits to be tried/);
    answers.down = 200;
    expect(await press('this failure alert', 'Cancel…', 'Cancel the delivery')).toContain(
      'The delivery is cancelled.',
    );
    expect((await acme.deliveries.get(pending)).reason?.code).toBe('cancelled');
    await world.finished({ delivery_id: recovery.pending });

    await open(`/deliveries/${recovery.delivered}`);
    expect(await press('Replay…')).not.toContain('mislead');
    await open(`/deliveries/${delivered}`);
    expect(await press('Replay…')).toContain('A newer alert or recovery of this job has reached the channel');
    expect(await press('Replay it anyway')).toMatch(/queued again.*may mislead/);
    expect((await world.finished({ delivery_id: delivered })).attempts).toHaveLength(2);

    await open('/deliveries');
    await page.getByRole('textbox', { name: 'Tenant' }).fill('acme ');
    await page.getByLabel('Accepted since').fill('1 hour');
    expect(await press('Filter', 'failed')).toContain('It was cancelled');
    expect(page.url()).toMatch(/\/deliveries\?tenant=acme&since=1\+hour&state=failed$/);
    expect(await press('Replay failures…')).toMatch(/4 deliveries would be replayed/);
    expect((await acme.deliveries.list({ state: 'failed' })).items).toHaveLength(4);
    answers[HOSTILE] = 200;
    expect(await press('Replay 4 deliveries')).toContain('Queued 4 deliveries again.');
    expect((await world.finished({ delivery_id: recovery.failed })).state).toBe('delivered');

    await open('/channel?tenant=acme&id=told');
    expect(await press('Send a test')).toContain('The test was delivered.');
    answers.told = 500;
    expect(await press('Send a test')).toContain('The test failed. The receiver answered HTTP 500.');
    expect(await press('Disable…', 'Disable the channel')).toContain('The channel is disabled.');
    expect((await acme.channels.get('told')).status).toBe('disabled');
    expect(await press('Enable')).toContain('The channel is enabled.');

    expect(await press('acme', 'Suspend…', 'Suspend the tenant')).toContain('The tenant is suspended.');
    expect((await world.notifier.tenants.get('acme')).status).toBe('suspended');
    expect(await press('told', 'Resume the tenant')).toContain('The tenant is resumed.');
    expect((await acme.channels.get('told')).status).toBe('active');

    await open('');
    expect(await press('Pause deliveries…', 'Pause the queue')).toContain('paused, so nothing goes out');
    expect(await press('Resume deliveries')).toContain('The deliveries queue is resumed.');
    expect(await world.context.queues.deliveries.isPaused()).toBe(false);

    expect(
      actionsIn(world)
        .map(({ action }) => action)
        .join(' '),
    ).toBe('cancel replay replay-many test test disable enable suspend resume-tenant pause resume');
    expect(actionsIn(world)[5]).toMatchObject({
      target: { tenant: 'acme', id: 'told' },
      result: 'The channel is disabled.',
    });
    expect(troubles).toEqual([]);
  },
  SLOW_MS,
);

test('a double click sends one test, and shows its result', async () => {
  const world = await createWorld();
  await world.startWorker();
  await world.notifier.channels.put(world.webhook('a'));
  const { page, open } = await logIn(world);
  await open('/channel?id=a');
  let posts = 0;
  page.on('request', (request) => (posts += Number(request.method() === 'POST')));
  world.receiver.on('/a', () => waitFor('the second click', () => posts === 2).then(() => 200));
  const { x, y } = (await page.getByRole('button', { name: 'Send a test' }).boundingBox())!;
  await page.mouse.click(x + 9, y + 9);
  await waitFor('the test', () => world.receiver.requests.length > 0);
  await page.mouse.click(x + 9, y + 9);
  expect(await page.getByRole('status').innerText()).toContain('The test was delivered.');
  expect([posts, world.receiver.requests.length]).toEqual([2, 1]);
});

test('a form on another origin changes nothing, though the browser is signed in', async () => {
  const world = await createWorld();
  const { page, url } = await logIn(world);
  const other = await openAdmin(world);
  const form = `<form method="post" action="${url}/console/actions/pause?id=deliveries"><button>Go</button></form>`;
  await page.route(`${other.url}/form`, (route) => route.fulfill({ contentType: 'text/html', body: form }));
  await page.goto(`${other.url}/form`);
  const [response] = await Promise.all([
    page.waitForResponse((each) => each.url().startsWith(url) && each.status() !== 401),
    page.getByRole('button').click(),
  ]);
  expect(response.status()).toBe(403);
  expect(await world.context.queues.deliveries.isPaused()).toBe(false);
});

test('with Redis down, an action says that nothing was done, and can be tried again', async () => {
  const world = await createWorld();
  const { press } = await logIn(world);
  expect(await press('Pause inbox…')).toContain('Pause the inbox queue?');
  await world.redis.kill();
  world.onEnd(() => waitFor('Redis', () => world.redis.client.ping()));
  const answer = await press('Pause the queue').finally(() => world.redis.start());
  expect(answer).toMatch(/Pausing the queue met an error[^]*cannot be reached.*Nothing was done/);
  expect(actionsIn(world)).toMatchObject([
    { msg: 'console action failed', action: 'pause', code: 'unavailable' },
  ]);
  await waitFor('the action', async () => (await press('Try again')).includes('The inbox queue is paused.'));
});

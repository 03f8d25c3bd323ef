import { expect, test } from '@jest/globals';
import { createApp } from '../../src/admin/app.js';
import { startAdmin } from '../../src/admin/server.js';
import { sampleEvent } from '../support/events.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { basic, openAdmin, OTHER_TOKEN, TOKEN } from './admin.js';

const createWorld = useWorld();

test('every registered route but the probes is closed without the token', async () => {
  const world = await createWorld({ NOTIFY_ADMIN_TOKEN: TOKEN });
  const app = createApp(world.context, world.logger, () => false);
  world.onEnd(() => app.close());
  const routes: string[] = [];
  app.addHook(
    'onRoute',
    ({ method, url }) => void routes.push(...[method].flat().map((name) => `${name} ${url}`)),
  );
  await app.ready();
  expect(routes).toEqual(
    expect.arrayContaining([
      'POST /v1/messages',
      'GET /v1/openapi.json',
      'GET /board',
      'GET /board/static/*',
      'PUT /board/api/queues/pause',
    ]),
  );

  const wrong = [
    '',
    'Bearer ',
    `Bearer ${TOKEN}x`,
    `Bearer ${TOKEN.slice(0, -1)}`,
    TOKEN,
    basic(''),
    basic('x', TOKEN),
  ];
  const open = new Set<string>();
  for (const route of [
    ...routes,
    'GET /',
    'GET /%62oard/api/queues',
    'GET /healthz/x',
    'GET /board/unknown',
  ]) {
    const [method, pattern] = route.split(' ');
    const url = pattern
      .replace(':queueName', 'deliveries')
      .replace(/:\w+/g, '1')
      .replace('*', 'images/logo.svg');
    for (const authorization of wrong) {
      const { statusCode } = await app.inject({
        method,
        url,
        headers: authorization ? { authorization } : {},
      });
      if (statusCode !== 401) open.add(pattern);
    }
  }
  expect([...open]).toEqual(['/healthz', '/readyz', '/metrics']);
});

test('each token works; the API takes it as Bearer only, and the board as a Basic password too', async () => {
  const { call } = await openAdmin(await createWorld());
  for (const token of [TOKEN, OTHER_TOKEN]) {
    expect((await call('GET /v1/channels', undefined, { authorization: `bearer ${token}` })).status).toBe(
      200,
    );
    for (const authorization of [basic(token), basic(`${token} `, '')]) {
      expect((await call('GET /board', undefined, { authorization })).status).toBe(200);
    }
  }
  const api = await call('POST /v1/deliveries/replay', {}, { authorization: basic(TOKEN) });
  expect([api.status, api.body.code]).toEqual([401, 'unauthorized']);
  expect(api.headers.get('www-authenticate')).toMatch(/^Bearer /);
  const board = await call('GET /board/', undefined, { authorization: '' });
  expect(board.headers.get('www-authenticate')).toMatch(/^Basic /);
});

test('a wrong token ends on a page for a person, and on JSON for the API', async () => {
  const { call } = await openAdmin(await createWorld());
  const headers = { authorization: basic('wrong'), accept: 'text/html,*/*' };
  for (const path of ['/board', '/console', '/']) {
    const { status, text, body, headers: answered } = await call(`GET ${path}`, undefined, headers);
    expect([status, body, answered.has('www-authenticate')]).toEqual([401, undefined, true]);
    expect(text).toContain('<p>The token is wrong. Log in');
  }
  expect((await call('GET /v1/channels', undefined, headers)).body.code).toBe('unauthorized');
});

test('the board takes changes from its own pages only, also behind a TLS proxy', async () => {
  const { call, url } = await openAdmin(await createWorld());
  const proxied = 'https://notify.example.com';
  for (const [status, headers] of [
    [200, {}],
    [200, { origin: url }],
    [200, { origin: url.replace('http', 'https') }],
    [200, { origin: proxied, 'sec-fetch-site': 'same-origin' }],
    [200, { origin: proxied, 'x-forwarded-host': 'notify.example.com' }],
    [403, { origin: proxied }],
    [403, { origin: 'http://127.0.0.1:1' }],
    [403, { origin: 'null' }],
    [403, { 'sec-fetch-site': 'cross-site' }],
    [403, { origin: url, 'sec-fetch-site': 'same-site' }],
  ]) {
    const answer = await call('PUT /board/api/queues/deliveries/retry/failed', undefined, {
      authorization: basic(TOKEN),
      ...headers,
    });
    expect([answer.status, headers]).toEqual([status, headers]);
  }
  const page = await call('GET /board', undefined, { 'sec-fetch-site': 'cross-site' });
  expect(page.status).toBe(200);
  expect(page.headers.get('content-security-policy')).toMatch(
    /^default-src 'self';.*frame-ancestors 'none'$/,
  );
  expect(page.text).not.toMatch(/https?:\/\//);
});

test('does not start without a token', async () => {
  const world = await createWorld();
  await expect(startAdmin(world.settingsWith(), world.logger)).rejects.toMatchObject({
    code: 'invalid_settings',
    message: expect.stringContaining('NOTIFY_ADMIN_TOKEN'),
  });
});

test('starts with Redis down, answers 503, and serves again once Redis is back', async () => {
  const world = await createWorld();
  await world.redis.kill();
  world.onEnd(() => waitFor('Redis', () => world.redis.client.ping()));
  const { call, url } = await openAdmin(world);
  const answers = await Promise.all([
    call('POST /v1/messages', { event: sampleEvent(), channels: [1] }),
    call('PUT /v1/channels/1', world.webhook(1)),
    call('GET /v1/deliveries'),
    call('GET /board/api/queues'),
    call('PUT /board/api/queues/deliveries/retry/failed'),
  ]);
  const probes = await Promise.all(['/healthz', '/readyz', '/metrics'].map((path) => fetch(url + path)));
  await world.redis.start();

  for (const { status, headers, body } of answers) {
    expect([status, headers.get('retry-after'), body.code]).toEqual([503, '5', 'unavailable']);
    expect(body.detail).toContain('cannot be reached');
  }
  expect(probes.map(({ status }) => status)).toEqual([200, 503, 200]);
  expect(world.logs.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ msg: 'admin started', url }),
  );
  await waitFor('the API', async () => (await call('GET /v1/deliveries')).status === 200);
  expect((await call('GET /board/api/queues?activeQueue=inbox')).status).toBe(200);
});

test('answers 503 when Redis stops answering', async () => {
  const world = await createWorld();
  const { call } = await openAdmin(world);
  await call('GET /v1/channels');
  world.redis.signal('SIGSTOP');
  world.onEnd(() => world.redis.signal('SIGCONT'));
  const answers = await Promise.all([call('GET /v1/channels'), call('GET /board/api/queues')]);
  expect(answers.map(({ status }) => status)).toEqual([503, 503]);
});

test('a request under way is answered before the server stops', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call, stop } = await openAdmin(world);
  let stopped;
  world.receiver.on('/1', () => {
    stopped = stop();
    return 200;
  });
  await call('PUT /v1/channels/1', world.webhook(1));
  expect((await call('POST /v1/channels/1/test')).body.state).toBe('delivered');
  await stopped;
  await expect(call('GET /healthz')).rejects.toThrow('fetch failed');
});

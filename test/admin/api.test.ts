import { expect, test } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { sampleEvent } from '../support/events.js';
import { useWorld } from '../support/world.js';
import { deliver, openAdmin } from './admin.js';

const createWorld = useWorld();

test.each([undefined, 'a/b'])(
  'every operation answers as the OpenAPI document says, for the tenant %s',
  async (tenant) => {
    const world = await createWorld();
    await world.startWorker();
    const { call } = await openAdmin(world);
    const document = (await call('GET /v1/openapi.json')).body;
    const ajv = new Ajv2020({ allowUnionTypes: true, validateFormats: false, keywords: ['components'] });
    const untried = new Set(
      Object.entries(document.paths)
        .flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`))
        .filter((route) => route.includes('/v1/tenants') === (tenant !== undefined)),
    );

    function check(content, type: string, value: unknown) {
      ajv.validate({ ...content[type].schema, components: document.components }, value);
      expect(ajv.errors).toBeNull();
    }

    async function use(given: string, status: number, { id = '', body = undefined } = {}) {
      const route = tenant ? given.replace(/\/v1\/(?!tenants|openapi)/, '/v1/tenants/{tenant}/') : given;
      const [method, path] = route.split(' ');
      const { requestBody, responses } = document.paths[path][method.toLowerCase()];
      const answer = await call(route.replace('{tenant}', 'a%2Fb').replace(/{\w+}/, id), body);
      expect([route, answer.status]).toEqual([route, status]);
      if (body) check(requestBody.content, 'application/json', body);
      if (status === 204) expect([answer.text, responses[204].content]).toEqual(['', undefined]);
      else check(responses[status].content, answer.headers.get('content-type').split(';')[0], answer.body);
      untried.delete(route);
      return answer.body;
    }

    const channel = { id: '11' };
    const definition = { type: 'webhook', url: world.receiver.url('/private-path'), secret: 's3cret' };
    world.receiver.on('/private-path', () => 404);
    const shown = {
      id: '11',
      tenant,
      type: 'webhook',
      status: 'active',
      status_since: expect.any(String),
      reason: null,
      health: { status: 'active', since: expect.any(String), reason: null },
      disabled: false,
      suspended: false,
      last_success_at: null,
      last_failure: null,
      pending: 0,
      signed: true,
      name: null,
      fallback: null,
      destination: `hooks.receiver.test:${world.receiver.port}/…`,
    };
    expect(await use('PUT /v1/channels/{id}', 200, { ...channel, body: definition })).toEqual({
      ...shown,
      warning: null,
    });
    const moved = { ...channel, body: { url: world.receiver.url('/private-path#new'), headers: null } };
    expect(await use('PATCH /v1/channels/{id}', 200, moved)).toEqual({ ...shown, warning: null });
    expect(await use('GET /v1/channels/{id}', 200, channel)).toEqual(shown);
    expect(await use('GET /v1/channels', 200)).toEqual({ items: [shown], next_cursor: null });
    expect(await use('POST /v1/channels/{id}/test', 200, channel)).toMatchObject({
      state: 'failed',
      test: true,
      attempts: [{ status: 404 }],
    });
    expect((await use('POST /v1/channels/{id}/disable', 200, channel)).status).toBe('disabled');
    expect((await use('POST /v1/channels/{id}/enable', 200, channel)).status).toBe('failing');

    const { receipts } = await use('POST /v1/messages', 202, {
      body: { event: sampleEvent(), channels: [11] },
    });
    const delivery = { id: (await world.finished(receipts[0])).id };
    expect((await use('GET /v1/deliveries/{id}', 200, delivery)).reason.code).toBe('http_status');
    expect((await use('GET /v1/deliveries', 200)).items).toHaveLength(2);
    expect(await use('POST /v1/deliveries/replay', 200, { body: { channel: 11, dry_run: true } })).toEqual({
      replayed: 1,
      superseded: 0,
      dry_run: true,
    });
    const { job, run } = sampleEvent();
    await use('POST /v1/messages', 202, {
      body: { job, run, notify: [{ channel: 11, threshold: 2, recover_after: 2 }] },
    });
    const incident = await use('GET /v1/incidents/{job}', 200, { id: '7' });
    expect(await use('GET /v1/incidents', 200)).toEqual({ items: [incident], next_cursor: null });
    expect((await use('GET /v1/totals', 200)).open_incidents).toBe(1);
    expect((await call('GET /v1/incidents?untold=true')).body.items).toEqual([]);
    const known = await use('GET /v1/jobs/{job}', 200, { id: '7' });
    expect([known.status, (await use('GET /v1/jobs', 200)).items]).toEqual(['down', [known]]);
    for (const status of [204, 404]) await use('DELETE /v1/incidents/{job}', status, { id: '7' });
    const notices = await use('GET /v1/notices', 200);
    expect(notices.items.at(-1)).toMatchObject({ type: 'delivery.failed', delivery_id: delivery.id });
    expect((await call(`GET /v1/notices?after=${notices.items.at(-2).id}&limit=1`)).body.items).toEqual(
      notices.items.slice(-1),
    );

    world.receiver.on('/private-path', () => 200);
    await world.notifier.queues.pause('deliveries');
    const dryRun = { ...delivery, body: { dry_run: true } };
    expect((await use('POST /v1/deliveries/{id}/replay', 200, dryRun)).state).toBe('failed');
    await use('POST /v1/deliveries/{id}/replay', 200, delivery);
    expect((await use('POST /v1/deliveries/{id}/send', 200, delivery)).waiting).toEqual({
      reason: 'paused',
      until: null,
    });
    expect((await use('POST /v1/deliveries/{id}/cancel', 200, delivery)).reason.code).toBe('cancelled');
    for (const action of ['send', 'cancel'])
      expect((await use(`POST /v1/deliveries/{id}/${action}`, 409, delivery)).code).toBe('not_pending');
    await use('POST /v1/deliveries/{id}/replay', 200, delivery);
    expect((await use('POST /v1/deliveries/cancel', 200, { body: { channel: 11 } })).cancelled).toBe(1);
    await world.notifier.queues.resume('deliveries');
    await use('POST /v1/deliveries/{id}/replay', 200, delivery);
    expect((await world.finished(receipts[0])).state).toBe('delivered');

    await use('DELETE /v1/channels/{id}', 204, channel);
    await use('GET /v1/channels/{id}', 404, channel);
    await use('GET /v1/openapi.json', 200);
    if (tenant) {
      const changed = await use('PATCH /v1/tenants/{tenant}', 200, { body: { concurrency: '4' } });
      expect(changed).toEqual({
        id: tenant,
        status: 'active',
        channels: 0,
        pending: 0,
        bytes: expect.any(Number),
        suspended_since: null,
        muted_since: null,
        muted_until: null,
        concurrency: 4,
      });
      expect(await use('POST /v1/tenants/{tenant}/suspend', 200)).toMatchObject({
        status: 'suspended',
        suspended_since: expect.stringMatching(/^2.*Z$/),
      });
      changed.bytes = expect.any(Number);
      expect(await use('POST /v1/tenants/{tenant}/resume', 200)).toEqual(changed);
      expect(await use('GET /v1/tenants/{tenant}', 200)).toEqual(changed);
      expect(await use('GET /v1/tenants', 200)).toEqual({ items: [changed], next_cursor: null });
      await use('DELETE /v1/tenants/{tenant}', 204);
      await use('GET /v1/tenants/{tenant}', 404);
    } else {
      const inbox = await use('POST /v1/queues/{name}/pause', 200, { id: 'inbox' });
      expect(inbox).toMatchObject({ name: 'inbox', paused: true });
      expect((await use('GET /v1/queues', 200)).items).toContainEqual(inbox);
      expect(await use('GET /v1/overview', 200)).toMatchObject({ workers: 1, pending: 0 });
      expect((await use('POST /v1/queues/{name}/resume', 200, { id: 'inbox' })).paused).toBe(false);
      expect((await use('POST /v1/queues/{name}/pause', 400, { id: 'mail' })).detail).toContain(
        'deliveries or inbox',
      );
    }
    expect([...untried]).toEqual([]);
  },
);

test('takes a body however it is saved and labelled', async () => {
  const world = await createWorld();
  const { call } = await openAdmin(world);
  const text = JSON.stringify({
    event: sampleEvent({ job: { name: 'Büro 100%+' } }),
    channels: [world.webhook(1)],
  });
  const [first] = (await call('POST /v1/messages', `\ufeff${text}\r\n`)).body.receipts;
  expect((await world.notifier.deliveries.get(first.delivery_id)).event.job.name).toBe('Büro 100%+');
  for (const type of ['application/x-www-form-urlencoded', 'text/plain', 'application/json; charset=utf-8']) {
    const { body } = await call('POST /v1/messages', text, { 'content-type': type });
    expect(body).toEqual({ receipts: [{ ...first, status: 'duplicate' }] });
  }
  for (const nothing of [undefined, '', '\n', {}, [], null]) {
    expect((await call('POST /v1/channels/1/disable', nothing)).status).toBe(200);
  }
});

test.each(['team/7/replay', '100% ?#;:*+', '語'.repeat(200)])(
  'a path carries the channel id %#',
  async (id) => {
    const world = await createWorld();
    const { call } = await openAdmin(world);
    const path = `/v1/channels/${encodeURIComponent(id)}`;
    expect((await call(`PUT ${path}`, { ...world.webhook(1), id })).body.id).toBe(id);
    expect((await call(`POST ${path}/disable`)).body).toMatchObject({ id, status: 'disabled' });
    expect((await call(`DELETE ${path}`)).status).toBe(204);
  },
);

test('lists by filter and by page, and an empty value is no filter', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  const failed = await deliver(world, 1, 404, sampleEvent({ job: { id: 8 } }));
  const delivered = await deliver(world, 2, 200);
  const find = async (query: string) =>
    (await call(`GET /v1/deliveries?${query}`)).body.items.map(({ id }) => id);

  expect(await find('channel=&state=&event=&job=&since=&until=&cursor=&limit=')).toEqual([
    delivered.id,
    failed.id,
  ]);
  const twoHoursAhead = new Date(Date.parse(failed.accepted_at) + 7_200_000)
    .toISOString()
    .replace('Z', '+02:00');
  const cursor = (await call('GET /v1/deliveries?limit=1')).body.next_cursor;
  for (const query of [
    'channel=1&state=',
    'state=failed',
    'job=8',
    `event=${failed.event_id}`,
    `until=${twoHoursAhead}`,
    `cursor=${cursor}`,
  ]) {
    expect([query, await find(query)]).toEqual([query, [failed.id]]);
  }
  expect((await call('GET /v1/channels?status=')).body.items).toHaveLength(2);
  expect((await call('GET /v1/channels?status=disabled')).body.items).toEqual([]);
});

test('a misspelt, empty or misplaced filter replays nothing', async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  const [first, second] = [await deliver(world, 1, 404), await deliver(world, 2, 404)];
  for (const [route, body] of [
    ...[
      { chanel: 1 },
      { channel: '' },
      { channel: null },
      { since: '' },
      { reason: '' },
      { dry_run: 'true' },
      '',
      null,
      [],
      'channel=1',
    ].map((filter) => ['replay', filter]),
    ['replay?channel=1', {}],
    ['replay?channel=', {}],
    [`${first.id}/replay`, { dryrun: true }],
    [`${first.id}/replay?dry_run=true`, undefined],
  ]) {
    const answer = await call(`POST /v1/deliveries/${route}`, body);
    expect([route, body, answer.status, answer.body.code]).toEqual([route, body, 400, 'invalid_request']);
  }
  expect((await call('POST /v1/deliveries//replay', {})).status).toBe(404);
  expect((await world.notifier.deliveries.list()).items).toEqual([second, first]);

  expect((await call('POST /v1/deliveries/replay', { channel: 1 })).body.replayed).toBe(1);
  await world.drained();
  expect((await call('POST /v1/deliveries/replay', {})).body.replayed).toBe(2);
});

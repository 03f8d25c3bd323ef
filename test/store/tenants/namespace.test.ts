import { expect, test } from '@jest/globals';
import { openAdmin } from '../../admin/admin.js';
import { noticesOf, report, sendBy, WAYS } from '../incidents/support.js';
import { sampleEvent } from '../../support/events.js';
import { useWorld } from '../../support/world.js';

const createWorld = useWorld();

test.each(WAYS)('through the %s, no choice of ids makes two tenants meet', async (way) => {
  const world = await createWorld();
  await world.startWorker();
  const owners = [
    ['x:y', 'z'],
    ['x', 'y:z'],
    [undefined, 'x:y:z'],
    [undefined, 'z'],
    ['7', 'z'],
    ['all', 'all'],
  ];
  const reportsOf = (runId: number, success: boolean) =>
    owners.map(([tenant, id], path) => ({
      tenant,
      // The two with no tenant are different cron jobs.
      ...report(runId, success, [{ channel: { ...world.webhook(path), id } }], path === 2 ? 8 : 7),
    }));
  await sendBy(world, way, reportsOf(1, false));
  await world.drained();
  const { items } = await world.notifier.incidents.list();
  expect(items.map(({ tenant, failures, channels }) => [tenant, failures, channels]).reverse()).toEqual(
    owners.map(([tenant, channel_id]) => [tenant, 1, [{ channel_id, told: true }]]),
  );

  await sendBy(world, way, reportsOf(2, true)[0]);
  await world.drained();
  expect(owners.map((_owner, path) => world.receiver.to(`/${path}`).length)).toEqual([2, 1, 1, 1, 1, 1]);
  expect((await world.notifier.incidents.list()).items).toHaveLength(5);
  expect(world.receiver.requests.filter(({ body }) => body.includes('tenant'))).toEqual([]);
});

test('results and logs carry the tenant, and outside one an id means the one with none', async () => {
  const world = await createWorld();
  const worker = await world.startWorker();
  const [{ notifier }, event] = [world, sampleEvent()];
  world.receiver.on('/a', () => 404);
  const [own, plain] = await notifier.enqueue(
    [' 4711 ', null].map((tenant) => ({ tenant, event, channels: [world.webhook('a')] })),
  );
  expect([own, 'tenant' in plain]).toMatchObject([{ tenant: '4711', status: 'queued' }, false]);
  expect(await notifier.tenant(4711).enqueue({ event, channels: ['a'] })).toEqual([
    { ...own, status: 'duplicate' },
  ]);
  await world.drained();

  const idsOf = async (page) => (await page).items.map(({ id }) => id);
  expect(await idsOf(notifier.deliveries.list())).toEqual([plain.delivery_id, own.delivery_id]);
  for (const filter of [{ channel: 'a' }, { job: 7 }, { event: event.id }]) {
    expect(await idsOf(notifier.deliveries.list(filter))).toEqual([plain.delivery_id]);
    expect(await idsOf(notifier.tenant(4711).deliveries.list(filter))).toEqual([own.delivery_id]);
  }
  expect(await idsOf(notifier.deliveries.list({ event: `4711\t${event.id}` }))).toEqual([]);
  expect((await notifier.channels.list({ status: 'failing' })).items.map(({ tenant }) => tenant)).toEqual([
    undefined,
    '4711',
  ]);
  const ownNotices = await noticesOf(notifier.tenant(4711));
  expect(ownNotices).toMatchObject([
    { type: 'channel.failing', tenant: '4711', channel_id: 'a' },
    { type: 'delivery.failed', tenant: '4711', channel_id: 'a', job_id: 7 },
  ]);
  expect((await noticesOf(notifier)).filter(({ tenant }) => tenant)).toEqual(ownNotices);
  expect(await notifier.deliveries.replayMany({ dry_run: true })).toMatchObject({ replayed: 2 });
  expect(world.logs.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ msg: 'attempt', tenant: '4711', channel_id: 'a' }),
  );
  expect(await (await fetch(`${worker.url}/metrics`)).text()).not.toMatch(/tenant=|"4711"/);
});

test('a tenant that is not an id is refused, and a refusal in the inbox names its tenant', async () => {
  const world = await createWorld();
  const message = { event: sampleEvent(), channels: ['a'] };
  for (const tenant of ['a\tb', '..', 1.5, true, 'https://example.com/secret', 'x'.repeat(201)]) {
    await expect(world.notifier.enqueue({ tenant, ...message })).rejects.toThrow(/^tenant: /);
    expect(() => world.notifier.tenant(tenant)).toThrow(/^tenant: /);
  }
  for (const tenant of ['', ' ', undefined, null])
    expect(() => world.notifier.tenant(tenant)).toThrow(/^tenant: /);

  await world.startWorker();
  await world.inbox.add('one', { tenant: 'acme', event: {} });
  await world.inbox.add('many', [
    { tenant: 'acme', job: {} },
    ...['acme', 'beta'].map((tenant) => ({ tenant, ...message })),
  ]);
  await world.drained();
  const rejected = async (tenant: string) =>
    (await noticesOf(world.notifier.tenant(tenant)))
      .filter(({ type }) => type === 'message.rejected')
      .map(({ reason }) => reason.code);
  expect([await rejected('acme'), await rejected('beta')]).toEqual([
    ['invalid_message', 'invalid_message', 'unknown_channel'],
    ['unknown_channel'],
  ]);
});

test("every route in the OpenAPI document, given another tenant's ids, finds nothing and changes nothing", async () => {
  const world = await createWorld();
  await world.startWorker();
  const { call } = await openAdmin(world);
  world.receiver.on('/theirs', () => 404);
  const failure = report(1, false, [{ channel: world.webhook('theirs') }], 4242);
  failure.job.name = 'Their job';
  const [theirs] = await world.notifier.tenant('them').enqueue(failure);
  const [nobodys] = await world.notifier.enqueue(report(1, false, [{ channel: 'nobodys' }], 4343));
  await world.notifier.tenant('us').channels.put(world.webhook('ours'));
  await world.drained();
  const them = world.notifier.tenant('them');
  const readTheirs = () =>
    Promise.all([
      world.notifier.tenants.get('them').then((tenant) => ({ ...tenant, bytes: 0 })),
      ...[them.channels, them.deliveries, them.incidents, them.jobs, them.notices].map((part) => part.list()),
    ]);
  const before = await readTheirs();

  const filters = {
    channel: 'theirs',
    job: 4242,
    event: theirs.event_id,
    state: 'failed',
    status: 'failing',
  };
  const bodies = {
    Messages: [{ ...failure, tenant: 'them' }, [{ ...failure, tenant: 'them' }]],
    ReplayFilter: [{}, { channel: 'theirs' }, { job: 4242 }, { tenant: 'them' }],
    ChannelFields: [{ ...world.webhook('theirs'), tenant: 'them' }],
    ChannelChanges: [{ secret: 'ours' }, { id: 'theirs', tenant: 'them' }],
    TenantFields: [{ concurrency: 1 }],
    TestOptions: [{}],
    ReplayOptions: [{}, { dry_run: true }],
  };
  const { paths } = (await call('GET /v1/openapi.json')).body;
  const operations = Object.entries(paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, about]) => ({ path, method, ...about })),
    )
    // Outside a tenant, only an id of a channel or a job is not meant to reach every tenant.
    .filter(({ path }) => /\{tenant\}|(channels|incidents|jobs)\/\{/.test(path))
    .sort((left, right) => right.path.length - left.path.length);
  expect(operations.length).toBeGreaterThan(28);

  for (const { path, method, parameters, requestBody } of operations) {
    const isScoped = path.includes('{tenant}');
    const ids = path.includes('/deliveries/{')
      ? [theirs.delivery_id, nobodys.delivery_id]
      : path.includes('{job}')
        ? [4242, ...(isScoped ? [4343] : []), 'them%094242']
        : ['theirs', 'them%09theirs', '..%2F..%2Fthem%2Fchannels%2Ftheirs'];
    const queries = parameters
      .filter(({ name }) => name in filters && !path.includes('{job}'))
      .map(({ name }) => `?${name}=${filters[name]}`);
    const schema = requestBody?.content['application/json'].schema.$ref.split('/').at(-1);
    const hasId = /\{(id|job)\}/.test(path);
    for (const id of hasId ? ids : [''])
      for (const query of ['', '?tenant=them', ...queries])
        for (const body of schema ? bodies[schema] : [undefined]) {
          const route = `${method.toUpperCase()} ${path.replace('{tenant}', 'us').replace(/\{\w+\}/, id)}${query}`;
          const { status, text } = await call(route, body);
          expect([route, status]).not.toEqual([route, 500]);
          if (hasId) expect([route, status >= 400]).toEqual([route, true]);
          const found = /"them"|Their job|"theirs"|nobodys|"replayed":[1-9]|"queued"|"duplicate"/.exec(text);
          expect([route, found?.[0]]).toEqual([route, undefined]);
        }
  }
  expect(await readTheirs()).toEqual(before);
  expect(world.receiver.requests).toHaveLength(1);
});

test('commands take --tenant, and tenants are listed, limited, suspended and erased', async () => {
  const world = await createWorld();
  const run = async (words: string, input?: object) =>
    (await world.run(words.split(' '), JSON.stringify(input))).stdout;
  await Promise.all([
    run('channels put --tenant acme', world.webhook('a')),
    run('enqueue --tenant busy', report(1, false, [{ channel: world.webhook('a') }])),
  ]);
  const [all, own, incident, tenants, limited] = await Promise.all(
    [
      'channels list',
      'channels --tenant acme list --json',
      'incidents show 7 --tenant busy',
      'tenants list --sort backlog',
      'tenants update busy --concurrency 3',
    ].map((words) => run(words)),
  );
  expect(all).toMatch(/^TENANT +ID .*\n(acme|busy) +a .*\n(acme|busy) +a /);
  expect(JSON.parse(own).items).toMatchObject([{ tenant: 'acme' }]);
  expect(incident).toMatch(/\nTenant +busy\n/);
  expect(tenants).toMatch(/\nbusy +active +1 +1 +\d+ kB +\w+\nacme +active +1 +0 +\d+ kB +default\n$/);
  expect(limited).toMatch(/\nConcurrency +3\n/);
  expect(await Promise.all([run('tenants suspend acme'), run('tenants erase busy')])).toEqual([
    expect.stringMatching(/\nStatus +suspended\n/),
    'Erased tenant busy.\n',
  ]);
});

import { expect, test } from '@jest/globals';
import { openAdmin } from '../admin/admin.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { startRelay } from '../support/stand-ins/email.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

const [manage_url, unsubscribe_url, confirm_url] = ['manage', 'stop', 'confirm'].map((page) =>
  `https://app.example/${page}?id=1&token=s3cret${page}`.padEnd(200, '0'),
);
const mailbox = (id: string) => ({ id, type: 'email', to: `${id}@customer.test` });
const linked = (id: string) => ({ ...mailbox(id), name: 'Acme on-call', manage_url, unsubscribe_url });

async function setUp() {
  const world = await createWorld({
    NOTIFY_BRAND_NAME: 'Tickwork',
    NOTIFY_BRAND_URL: 'https://tickwork.example/',
  });
  const relay = await startRelay(world.certificate);
  world.onEnd(relay.stop);
  await world.startWorker(relay.environment);
  const mailTo = (id: string) => relay.accepted.find(({ target }) => target === mailbox(id).to)!;
  return { world, relay, mailTo, ...(await openAdmin(world)) };
}

test("a mail has its channel's name and links, and one-click headers only with an unsubscribe_url", async () => {
  const { world, mailTo, call } = await setUp();
  await world.notifier.channels.put(mailbox('bare'));
  await world.notifier.enqueue({ event: sampleEvent(), channels: [linked('linked')] });
  // As PHP writes an empty object.
  expect((await call('POST /v1/channels/bare/test', [])).body.state).toBe('delivered');
  await world.drained();

  const headersOf = (id: string) =>
    mailTo(id).mail.headerLines.flatMap(({ key, line }) => (key.startsWith('list-') ? line : []));
  expect(headersOf('linked')).toEqual([
    `List-Unsubscribe: <${unsubscribe_url}>`,
    'List-Unsubscribe-Post: List-Unsubscribe=One-Click',
  ]);
  expect(mailTo('linked').text).toMatch(/Tickwork.*Acme on-call/);
  expect(mailTo('linked').links.slice(1)).toEqual([manage_url, unsubscribe_url]);
  expect([headersOf('bare'), mailTo('bare').links]).toEqual([[], ['https://tickwork.example/']]);
});

test('a confirmation goes by HTTP and by command, and its link is nowhere but in the mail', async () => {
  const { world, relay, mailTo, call } = await setUp();
  const shown = [];
  for (const id of ['http', 'command', 'echo']) shown.push(await call(`PUT /v1/channels/${id}`, linked(id)));
  const echo = `Blocked: ${[manage_url, unsubscribe_url, confirm_url].map((url) => url.slice(8, 60).padEnd(192, '0'))}`;
  relay.script(mailbox('echo').to, { status: 554, at: 'DATA', body: echo });
  const [sent, command, echoed, empty] = await Promise.all([
    call('POST /v1/channels/http/test', { confirm_url }),
    world.run(['channels', 'test', 'command', '--confirm-url', confirm_url]),
    call('POST /v1/channels/echo/test', { confirm_url }),
    call('POST /v1/channels/http/test', { confirm_url: '' }),
  ]);
  for (const id of ['http', 'command']) {
    expect(mailTo(id).links).toEqual([confirm_url, unsubscribe_url]);
    expect(mailTo(id).text).not.toContain('Acme');
  }
  expect([sent.body.state, command.code, empty.status]).toEqual(['delivered', 0, 400]);
  expect(echoed.body.attempts[0].response).toContain('app.example[hidden]');

  await world.inbox.add('message', { event: 'wrong', channels: [linked('refused')] });
  await world.drained();
  for (const path of [
    '/v1/channels',
    '/v1/deliveries',
    '/v1/notices',
    '/console/channel?id=echo',
    `/console/deliveries/${echoed.body.id}`,
    `/board/api/queues/deliveries/${echoed.body.id}`,
    `/board/api/queues/deliveries/${echoed.body.id}/logs`,
    '/board/api/queues?activeQueue=inbox&status=failed',
  ])
    shown.push(await call(`GET ${path}`));
  expect(shown.filter(({ status }) => status !== 200)).toEqual([]);
  const all = [shown, sent, command, echoed, world.logs, await dumpRedis(world.redis.client)];
  expect(JSON.stringify(all)).not.toContain('s3cret');
  expect(JSON.stringify(shown)).not.toContain('sealedLink');
});

import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { sampleEvent } from '../support/events.js';
import { useWorld } from '../support/world.js';
import { openAdmin } from './admin.js';

const createWorld = useWorld();
const SECRET = 'TOPSECRET';

test('every refusal is a problem document that names its cause, and repeats no part of a body', async () => {
  const world = await createWorld();
  const { call } = await openAdmin(world);
  const definition = world.webhook(1, { secret: SECRET });
  const message = { event: sampleEvent(), channels: [definition] };
  const [pending] = await world.notifier.enqueue(message);
  world.dns.answers.set('inside.receiver.test', ['127.0.0.2']);
  const inside = { ...definition, url: world.receiver.url(`/${SECRET}`, 'inside.receiver.test') };

  for (const [route, body, status, code, cause, headers] of [
    ['POST /v1/messages', { ...message, event: {} }, 400, 'invalid_message', 'event.id: is missing'],
    ['POST /v1/messages', '', 400, 'invalid_message', 'is empty'],
    ['POST /v1/messages', `{"secret": ${SECRET}}`, 400, 'invalid_message', 'not valid JSON'],
    ['POST /v1/messages', `{"secret":"${SECRET}",}`, 400, 'invalid_message', 'JSON at character 23'],
    ['POST /v1/messages', Buffer.from('\ufeff{}', 'utf16le'), 400, 'invalid_message', 'not UTF-8'],
    ['POST /v1/messages', Buffer.from('{}', 'utf16le'), 400, 'invalid_message', 'not UTF-8'],
    [
      'PUT /v1/channels/1',
      Buffer.from(`{"secret":"${SECRET}é"}`, 'latin1'),
      400,
      'invalid_channel',
      'not UTF-8',
    ],
    ['POST /v1/messages', Array(1001).fill({}), 413, 'invalid_message', 'at most 1000'],
    ['POST /v1/messages', ' '.repeat(8 * 2 ** 20 + 1), 413, 'invalid_message', '8 MiB'],
    ['POST /v1/messages', message, 415, 'invalid_message', 'Content-Type', { 'content-type': SECRET }],
    ['PUT /v1/channels/2', definition, 400, 'invalid_channel', 'not the id in the path'],
    ['PUT /v1/channels/1', { ...definition, secert: SECRET }, 400, 'invalid_channel', 'secert'],
    ['PUT /v1/channels/1', [definition], 400, 'invalid_channel', 'an object'],
    ['PUT /v1/channels/1', inside, 422, 'blocked_destination', 'loopback'],
    ['POST /v1/channels/1/test', undefined, 503, 'unavailable', 'No worker'],
    ['POST /v1/channels/2/enable', undefined, 404, 'not_found', 'no channel 2'],
    [`GET /v1/channels/${'x'.repeat(201)}`, undefined, 400, 'invalid_request', '1 to 200'],
    [`GET /v1/channels/${SECRET.repeat(300)}`, undefined, 414, 'invalid_request', 'too long'],
    [`GET /v1/channels/${SECRET}%`, undefined, 400, 'invalid_request', '%25'],
    ['GET /v1/deliveries?chanel=1', undefined, 400, 'invalid_request', 'chanel: is not a known field'],
    ['GET /v1/deliveries?job=1&job=2', undefined, 400, 'invalid_request', 'more than once'],
    ['GET /v1/deliveries/1', undefined, 404, 'not_found', 'no such delivery'],
    [`POST /v1/deliveries/${pending.delivery_id}/replay`, undefined, 409, 'still_pending', 'still pending'],
    [`GET /v1/channels/a/${SECRET}`, undefined, 404, 'not_found', 'No route'],
    ['POST /v1/channels/1', definition, 404, 'not_found', 'No route'],
  ]) {
    const answer = await call(route, body, headers);
    const detail = expect.stringContaining(cause);
    expect(answer.body).toEqual({
      title: expect.any(String),
      status,
      detail,
      code,
      ...(/^(invalid_message|invalid_channel|blocked_destination)$/.test(code) && {
        reason: { code, message: detail },
      }),
    });
    expect([answer.status, answer.headers.get('content-type')]).toEqual([
      status,
      'application/problem+json; charset=utf-8',
    ]);
    expect(answer.text).not.toContain(SECRET);
  }
  expect(world.logs.join()).toContain('/v1/channels/:id');
  expect(world.logs.join()).not.toContain(SECRET);
});

test('an id with a space that was not encoded gets a problem document too', async () => {
  const { url } = await openAdmin(await createWorld());
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  socket.write('GET /v1/channels/team 7 HTTP/1.1\r\nHost: localhost\r\n\r\n');
  expect(await text(socket)).toMatch(/^HTTP\/1.1 400 .*application\/problem\+json.*Percent-encode/s);
});

test('a server with the wrong key answers 503, so that the producer tries again', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  const { call } = await openAdmin(world, { NOTIFY_ENCRYPTION_KEYS: generateKey() });
  const { status, headers, body } = await call('PUT /v1/channels/2', world.webhook(2));
  expect([status, headers.get('retry-after'), body.code]).toEqual([503, '5', 'wrong_key']);
});

test('counts what it refuses in messages, and not in the settings of a channel', async () => {
  const world = await createWorld();
  const { call } = await openAdmin(world);
  const { status, body } = await call('POST /v1/messages', [{ event: sampleEvent(), channels: [9] }, {}]);
  expect([status, body.receipts]).toMatchObject([
    202,
    [{ reason: { code: 'unknown_channel' } }, { status: 'rejected', index: 1 }],
  ]);
  await call('POST /v1/messages', '{');
  await call('PUT /v1/channels/1', { type: 'email' });
  await call('PUT /v1/channels/1', { type: 'webhook', url: 'https://cronengine.com/' });
  await call('GET /v1/deliveries?state=lost');
  const counts = [...(await call('GET /metrics')).text.matchAll(/refusals_total\{reason="(\w+)"\} (\d+)/g)];
  expect(Object.fromEntries(counts.map(([, reason, count]) => [reason, Number(count)]))).toEqual({
    invalid_message: 2,
    invalid_channel: 0,
    tenant_suspended: 0,
    unknown_channel: 1,
    backlog_full: 0,
    internal_error: 0,
    channel_disabled: 0,
    blocked_destination: 0,
  });
});

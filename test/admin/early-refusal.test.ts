import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { expect, test } from '@jest/globals';
import { runProgram } from '../dev/programs.js';
import { useWorld } from '../support/world.js';
import { openAdmin, TOKEN } from './admin.js';

const createWorld = useWorld();
const MEBIBYTE = 2 ** 20;
const SIGNED = `Authorization: Bearer ${TOKEN}\r\n`;
const body = Buffer.alloc(10_000_000, ' ');

const dial = (url: string) =>
  connect({ port: Number(new URL(url).port), host: '127.0.0.1', allowHalfOpen: true });
const headOf = (route: string, headers: string, length: number) =>
  `${route} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n${headers}Content-Length: ${length}\r\n\r\n`;

test("Node's fetch reads the 413 for a large body, with a length or in chunks", async () => {
  const { url } = await openAdmin(await createWorld());
  // In the server's own process, the client would always read the answer before its next write.
  const client = `for (let count = 0; count < 34; count++) {
    const bytes = Buffer.alloc(8_400_000 + count * 50_000, ' ');
    const body = count % 4 ? bytes : new Blob([bytes]).stream();
    const options = { method: 'POST', headers: { authorization: 'Bearer ${TOKEN}' }, body, duplex: 'half' };
    const answer = await fetch('${url}/v1/messages', options);
    console.log((await answer.json()).status, answer.headers.get('cache-control'));
  }`;
  const result = await runProgram([process.execPath, '--input-type=module', '--eval', client]);
  expect(result).toEqual({ code: 0, stdout: '413 no-store\n'.repeat(34), stderr: '' });
});

test.each([
  [413, 'POST /v1/messages', SIGNED],
  [401, 'POST /v1/messages', ''],
  [415, 'POST /v1/messages', `${SIGNED}Content-Type: json\r\n`],
  [400, 'PUT /v1/channels/100%', SIGNED],
  [400, 'PUT /v1/channels/team 7', SIGNED],
  [431, 'POST /v1/messages', `Cookie: ${'x'.repeat(20_000)}\r\n`],
])('a client that writes all before it reads gets its %i from %s', async (status, route, headers) => {
  const socket = dial((await openAdmin(await createWorld())).url);
  await new Promise((resolve, reject) => {
    socket.on('error', reject).write(headOf(route, headers, body.length));
    socket.write(body, (error) => (error ? reject(error) : resolve(null)));
  });
  expect(await text(socket)).toMatch(new RegExp(`^HTTP/1.1 ${status} .*"status":${status},.*}$`, 's'));
});

test.each(['POST /v1/messages', 'not HTTP'])('an endless body after %s is cut off', async (route) => {
  const socket = dial((await openAdmin(await createWorld())).url);
  let sent = 0;
  function* endless() {
    yield headOf(route, '', 2 ** 40).replace('close', 'keep-alive');
    for (; sent < 200; sent++) yield body.subarray(0, MEBIBYTE);
  }
  await expect(pipeline(endless, socket)).rejects.toThrow(/EPIPE|ECONNRESET/);
  expect(sent).toBeGreaterThan(30);
});

test('the refusal comes before the body, and the request is not carried out after it', async () => {
  const world = await createWorld();
  const { url, call } = await openAdmin(world);
  await world.notifier.channels.put(world.webhook(1));
  const socket = dial(url);
  socket.write(headOf('POST /v1/channels/1/disable', '', 2));
  expect(String(await once(socket, 'data'))).toMatch(/^HTTP\/1.1 401 /);
  await once(socket.end('{}').resume(), 'close');
  expect((await call('GET /v1/channels/1')).body.status).toBe('active');
});

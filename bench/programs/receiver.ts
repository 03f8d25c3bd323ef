// Answers 200 and notes when each event came. It reads HTTP by hand, at a fraction of the cost of node:https.
import { readFileSync } from 'node:fs';
import { createServer, type TLSSocket } from 'node:tls';
import { listen } from '../../test/support/ports.js';
import { FICKLE_PATH, HUNG_PATH, questionSchema, SLOW_PATH, type Tally } from '../harness/receiver.js';
import { clock } from '../harness/statistics.js';

const ANSWER = Buffer.from('HTTP/1.1 200 OK\r\nContent-Length: 0\r\nKeep-Alive: timeout=120\r\n\r\n');
const REFUSAL = Buffer.from('HTTP/1.1 503 Down\r\nContent-Length: 0\r\n\r\n');
const HUNG_REQUEST = `POST ${HUNG_PATH}`;

const abandonedPaths = new Set<string>();
let first = 0;
let times = new Float64Array();
let arrived = 0;
let fullHandshakes = 0;
let isFickleDown = false;

function take(request: string, socket: TLSSocket): void {
  if (request.startsWith(HUNG_REQUEST)) {
    socket.once('close', () => abandonedPaths.add(request.split(' ', 2)[1] ?? ''));
    return;
  }
  if (request.startsWith(`POST ${SLOW_PATH}`)) {
    setTimeout(() => socket.write(ANSWER), 8000);
    return;
  }
  if (isFickleDown && request.startsWith(`POST ${FICKLE_PATH}`)) {
    socket.write(REFUSAL);
    return;
  }
  const index = Number(/"evt_(\d+)"/.exec(request)?.[1]) - first;
  if (times[index] === 0) {
    times[index] = clock();
    arrived++;
  }
  socket.write(ANSWER);
}

function serve(socket: TLSSocket): void {
  if (!socket.isSessionReused()) fullHandshakes++;
  let request = '';
  socket.on('error', () => undefined);
  // No sender here pipelines, so what has come is at most one request.
  socket.on('data', (chunk: Buffer) => {
    request += chunk.toString('latin1');
    const headEnd = request.indexOf('\r\n\r\n');
    const bodyBytes = Number(/content-length: (\d+)/i.exec(request)?.[1]);
    if (headEnd === -1 || request.length < headEnd + 4 + bodyBytes) return;
    take(request, socket);
    request = '';
  });
}

process.on('message', (message) => {
  const { expect, wantsTimes, isDown } = questionSchema.parse(message);
  isFickleDown = isDown ?? isFickleDown;
  if (expect) [first, times, arrived, fullHandshakes] = [expect.first, new Float64Array(expect.count), 0, 0];
  const tally: Tally = {
    arrived,
    fullHandshakes,
    abandoned: abandonedPaths.size,
    times: wantsTimes ? [...times] : [],
  };
  process.send?.(tally);
});
process.once('disconnect', () => process.exit());

const [cert, key] = process.argv.slice(2).map((path) => readFileSync(path));
const port = await listen(createServer({ cert, key, noDelay: true }, serve));
process.send?.(port);

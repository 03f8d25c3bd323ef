// Has a release store a little of everything, and writes Redis's keys and what the release shows of them to a file.
// Give it a checkout with its packages installed, and a clock in the far future, so that nothing in the file ever ages:
//
//   FAKETIME=+63y LD_PRELOAD='/usr/lib/x86_64-linux-gnu/faketime/libfaketime.so.1 libc.so.6' \
//     npx tsx test/store/migrations/write-dump.ts CHECKOUT FORMAT
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Queue } from 'bullmq';
import { createCertificate } from '../../support/certificates.js';
import { startDns } from '../../support/dns.js';
import { listen } from '../../support/ports.js';
import { startReceiver } from '../../support/receiver.js';
import { startRedis } from '../../support/redis.js';
import { report } from '../../support/reports.js';
import { waitFor } from '../../support/wait.js';
import { DUMP_KEY, SECRET } from './dump.js';

const [root, format] = [resolve(process.argv[2]), Number(process.argv[3])];
const [certificate, directory] = [await createCertificate(), mkdtempSync(join(tmpdir(), 'notify-dump-'))];
const [redis, dns, receiver] = [await startRedis(), await startDns(), await startReceiver(certificate)];
writeFileSync(join(directory, 'authority.pem'), certificate.cert);
Object.assign(process.env, {
  REDIS_URL: redis.url,
  NOTIFY_ENCRYPTION_KEYS: DUMP_KEY,
  NOTIFY_ALLOWED_NETWORKS: '127.0.0.1/32',
  NOTIFY_DNS_SERVERS: dns.server,
  NOTIFY_WORKER_PORT: '0',
  NOTIFY_TIMEOUT_MS: '100000',
  NOTIFY_BACKOFF_BASE_MS: '3600000',
  NODE_EXTRA_CA_CERTS: join(directory, 'authority.pem'),
});
const notifier = await (await import(join(root, 'src/index.ts'))).createNotifier();
const inbox = new Queue('inbox', { connection: redis.client, prefix: '{cronengine}' });

// The worker's last word to Redis is that its digest was delivered, so it never gets to end what that covered.
let hasSettledDigest = false;
const relay = createServer((client) => {
  const target = connect(redis.port, '127.0.0.1');
  target.on('error', () => undefined).pipe(client.on('error', () => undefined));
  client.on('close', () => target.end());
  client.on('data', (chunk) => {
    if (!hasSettledDigest) target.write(chunk);
    hasSettledDigest ||= chunk.includes('"covered":["');
  });
});
const env = { ...process.env, REDIS_URL: `redis://127.0.0.1:${await listen(relay)}` };
const worker = spawn(process.execPath, ['--import', 'tsx', 'src/cli/main.ts', 'worker'], { cwd: root, env });

const hook = (id: string) => ({ id, type: 'webhook', url: receiver.url(`/${id}`), secret: SECRET });
const everyRun = { on: ['job.run.succeeded'] };
receiver.on('/down', () => 503);
receiver.on('/refusing', () => 404);
receiver.on('/slow', () => undefined);
receiver.on(
  '/limited',
  (_request, response) => void response.writeHead(429, { 'retry-after': '3000' }).end(),
);

// Told, under its threshold, backing off with one behind it, failed, paused, in flight with a line, and refused.
await notifier.enqueue([
  report(1, 1, false, hook('told')),
  report(2, 1, false, 'told', { threshold: 2 }),
  report(3, 1, false, hook('down')),
  report(3, 2, true, 'down'),
  report(4, 1, false, hook('refusing')),
  ...[1, 2].map((run) => report(5, run, true, hook('limited'), everyRun)),
  ...[1, 2, 3].map((run) => report(6, run, true, hook('slow'), everyRun)),
  report(7, 1, false, 'unknown'),
]);
await waitFor('the attempts', () => receiver.requests.length === 6, 60_000);
await waitFor('their records', async () => (await redis.client.llen('{cronengine}:deliveries:active')) === 1);
if (format >= 2) {
  await notifier
    .tenant('acme')
    .enqueue([report(1, 1, false, hook('own')), report(2, 1, false, hook('down'))]);
  await notifier.tenant('idle').channels.put(hook('own'));
  await notifier.tenants.update('acme', { concurrency: 3 });
  await notifier.tenants.suspend('idle');
  await waitFor("the tenant's attempts", () => receiver.requests.length === 8);
  const chat = { id: 'chat', type: 'mattermost', url: receiver.url('/hooks/chat'), digest: true };
  await notifier.enqueue(Array.from({ length: 8 }, (_, index) => report(100 + index, 1, false, chat)));
  await waitFor('the digest', () => hasSettledDigest);
}
worker.kill('SIGKILL');
await once(worker, 'exit');

// Queued, and unread.
await notifier.enqueue([report(8, 1, false, 'told'), report(9, 1, true, 'told', everyRun)]);
await inbox.add('run', report(10, 1, false, hook('inboxed')));
if (format >= 2)
  await redis.client.xadd('{cronengine}:messages', '*', 'data', JSON.stringify(report(11, 1, false, 'told')));
await waitFor(
  "the worker's locks to run out",
  async () => (await redis.client.keys('*:lock')).length === 0,
  30_000,
);
await waitFor(
  'its heartbeat to run out',
  async () => !(await redis.client.zcount('{cronengine}:fleet:workers', Date.now(), '+inf')),
);

const listed = async (part: string) => (await notifier[part]?.list({ limit: 500 }))?.items;
const parts = ['deliveries', 'channels', 'incidents', 'tenants', 'notices'];
const shown = Object.fromEntries(await Promise.all(parts.map(async (part) => [part, await listed(part)])));
const keys = [];
for (const key of (await redis.client.keys('*')).sort()) {
  const [lifetimeMs, value] = [await redis.client.pttl(key), await redis.client.dumpBuffer(key)];
  if (value !== null) keys.push([key, Math.max(0, lifetimeMs), value.toString('base64')]);
}
const dump = JSON.stringify({ port: receiver.port, shown, keys });
writeFileSync(join(import.meta.dirname, `format-${format}.json.gz`), gzipSync(dump, { level: 9 }));

relay.close();
await Promise.all([notifier.close(), inbox.close(), dns.stop(), receiver.stop()]);
await redis.stop();
rmSync(directory, { recursive: true });

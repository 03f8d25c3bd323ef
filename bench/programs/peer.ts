// The BullMQ workers that ours is compared with. Each has our default concurrency, timeout and retention.
// tsx wraps a named function each time it is created, so the ones that run for every job are made once, here.
import { Resolver } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';
import { Worker, type Job } from 'bullmq';
import { createDestinationPolicy } from 'cronengine-notify';
import { Redis } from 'ioredis';
import { Agent, fetch } from 'undici';
import { z } from 'zod';
import { contractHeaders } from '../../src/contract/signature.js';
import { loadSettings } from '../../src/base/settings.js';
import { PEER_PREFIX, recipes, type PeerData } from '../contenders/peer.js';

// As in our worker: one resolver for every look-up would overflow its UDP socket, and wait on the lost answers.
const LOOKUPS_PER_RESOLVER = 64;

// tsx turns them on, which makes every Error dearer than it is in our worker.
process.setSourceMapsEnabled(false);

const recipe = z.enum(recipes).parse(process.argv[2]);
const settings = loadSettings();
const policy = createDestinationPolicy({ allowedNetworks: settings.allowedNetworks });
let resolver: Resolver | undefined;
let lookups = 0;

async function resolve(host: string): Promise<string[]> {
  if (resolver === undefined || ++lookups % LOOKUPS_PER_RESOLVER === 0) {
    resolver = new Resolver({ timeout: 1000 });
    resolver.setServers(settings.dnsServers);
  }
  const answers = await Promise.allSettled([resolver.resolve4(host), resolver.resolve6(host)]);
  return answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
}

function lookUpWith(find: (host: string) => Promise<string[]>): LookupFunction {
  return (host, _options, done) => {
    void find(host).then((addresses) => {
      const found = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
      done(found.length > 0 ? null : new Error(`${host} has no address.`), found);
    });
  };
}

async function post({ url, secret, event }: PeerData, dispatcher: Agent): Promise<void> {
  const body = JSON.stringify(event);
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', ...contractHeaders(event, body, secret, Date.now()) },
    body,
    redirect: 'manual',
    signal: AbortSignal.timeout(settings.timeoutMs),
    dispatcher,
  });
  await response.arrayBuffer();
  if (!response.ok) throw new Error(`The receiver answered HTTP ${response.status}.`);
}

async function postSafely({ data }: Job<PeerData>): Promise<void> {
  const url = new URL(data.url);
  const addresses = await resolve(url.hostname);
  const verdicts = [policy.checkUrl(url), ...addresses.map((address) => policy.checkAddress(address))];
  if (!verdicts.every(({ allowed }) => allowed)) throw new Error('The destination is not allowed.');
  const pinned = new Agent({ connect: { lookup: lookUpWith(() => Promise.resolve(addresses)) } });
  try {
    await post(data, pinned);
  } finally {
    void pinned.destroy();
  }
}

// What fetch does by default, keep-alive included, except that it asks the benchmark's DNS server.
const shared = new Agent({ connect: { lookup: lookUpWith(resolve) } });

const processors = {
  idle: () => Promise.resolve(),
  usual: ({ data }: Job<PeerData>) => post(data, shared),
  safe: postSafely,
};

const worker = new Worker<PeerData, void>(recipe, processors[recipe], {
  connection: new Redis(settings.redisUrl, { maxRetriesPerRequest: null }),
  prefix: PEER_PREFIX,
  concurrency: settings.concurrency,
  removeOnComplete: { count: settings.keepDeliveredCount, age: settings.keepDeliveredHours * 3600 },
  removeOnFail: { age: settings.keepFailedHours * 3600 },
});
worker.on('failed', (_job, error) => {
  console.error(error);
});
await worker.waitUntilReady();
process.send?.('ready');
process.once('disconnect', () => process.exit());

import type { Socket } from 'node:net';
import { expect, test } from '@jest/globals';
import type { Redis } from 'ioredis';
import type { Cluster } from 'ioredis';
import { openStore } from '../../src/redis/connection.js';
import { loadSettings } from '../../src/base/settings.js';
import { freePort } from '../support/ports.js';
import { startRedis } from '../support/redis.js';
import { SHORT_LOCKS } from '../support/timings.js';
import { startCluster, startSentinels } from '../support/topologies.js';
import { waitFor } from '../support/wait.js';
import { addDocumentedUser } from './harness/acl.js';
import { deliversEveryWay, messageTo, refusalNaming, refusalOf } from './harness/delivers.js';
import { withSite, type Site } from './harness/site.js';

// Failovers under load are the soak's.

/** The producer is closed at once, as it would go on shaking hands. */
async function refusalWith(environment: { REDIS_URL: string }, cause: RegExp, site: Site) {
  const producer = site.connect(environment);
  return refusalNaming(cause, site, producer).finally(producer.context.close);
}

test('Sentinel with TLS: it delivers, a wrong password or certificate is named, and no password is shown', () =>
  withSite(async (site) => {
    const tls = await site.certifyRedis();
    const { environment, sentinels, primary } = site.own(
      await startSentinels('hunter2-right', 'hunter2-right-too', tls),
    );
    const mistaken = (name: keyof typeof environment, right: string, wrong: string) => ({
      ...environment,
      [name]: environment[name].replace(right, wrong),
    });
    const refusals = await Promise.all([
      refusalWith(mistaken('REDIS_URL', 'right', 'wrong'), /WRONGPASS/, site),
      refusalWith(mistaken('REDIS_SENTINEL_PASSWORD', 'right', 'wrong'), /WRONGPASS/, site),
      refusalWith(mistaken('REDIS_URL', 'localhost', 'other.test'), /other\.test.*altnames/, site),
    ]);
    expect(refusals.join()).not.toContain('hunter2');

    // A socket with a wrong certificate can have a second error, which must find a listener.
    const { redis: hasty } = site.connect({ REDIS_URL: `rediss://127.0.0.1:${primary().port}` }).context
      .store;
    const socket = await new Promise<Socket>((resolve) =>
      setImmediate(() => resolve((hasty as Redis).stream)),
    );
    await new Promise((resolve) => socket.once('close', resolve));
    hasty.disconnect();
    expect(socket.listenerCount('error')).toBeGreaterThan(0);

    // The one Sentinel that it was given dies, and it knows the others only by address.
    const producer = site.connect({ ...environment, REDIS_SENTINELS: `localhost:${sentinels[0].port}` });
    await site.startWorker(environment);
    await deliversEveryWay(site, producer);
    await sentinels[0].kill();
    const { redis } = producer.context.store;
    redis.disconnect(true);
    await waitFor('a call to be acknowledged through another Sentinel', () =>
      producer.library(messageTo(site)).catch(() => false),
    );
  }));

test("a worker's reconnection to a Cluster that is still down does not hang, as BullMQ waits on it", () =>
  withSite(async (site) => {
    const redis = site.own(
      await startRedis(['--cluster-enabled', 'yes', '--cluster-port', String(await freePort())]),
    );
    await redis.client.call('CLUSTER', 'ADDSLOTS', 0);
    const store = openStore(
      loadSettings({ ...site.environment, REDIS_URL: redis.url, REDIS_CLUSTER: 'true' }),
      'worker',
      () => undefined,
    );
    const blocking = (store.redis as Cluster)
      .duplicate([], { lazyConnect: true })
      .on('error', () => undefined);
    site.own({ stop: () => [store.redis, blocking].forEach((client) => client.disconnect()) });
    let isSettled = false;
    blocking
      .connect()
      .catch(() => undefined)
      .finally(() => (isSettled = true));
    await waitFor('the attempt to connect to end', () => isSettled);
    expect(await redis.client.call('CLUSTER', 'INFO')).toContain('cluster_state:fail');
  }));

test(
  'a Cluster of three primaries with TLS delivers, also when the node in REDIS_URL has died and its replica took over',
  () =>
    withSite(async (site) => {
      const { nodes, owner, replica } = site.own(
        await startCluster('the-default-user', await site.certifyRedis()),
      );
      for (const node of nodes) await addDocumentedUser(node, 'hunter2-right', { isCluster: true });
      const environment = {
        REDIS_URL: `rediss://notify:hunter2-right@localhost:${owner.port}`,
        REDIS_CLUSTER: 'true',
      };
      const [producer, worker] = [
        site.connect(environment),
        await site.spawnWorker(environment, SHORT_LOCKS),
      ];
      await deliversEveryWay(site, producer);
      const sizes = await Promise.all(nodes.slice(0, 3).map(({ client }) => client.dbsize()));
      expect(nodes.filter((_node, index) => sizes[index] > 0).map(({ port }) => port)).toEqual([owner.port]);

      // Only the node with our slot has a replica.
      const strict = site.connect({ ...environment, NOTIFY_REDIS_REPLICAS: '1' });
      await deliversEveryWay(site, strict);
      await strict.context.close();

      const mistaken = (right: string, wrong: string) => ({
        ...environment,
        REDIS_URL: environment.REDIS_URL.replace(right, wrong),
      });
      const refusals = await Promise.all([
        refusalWith(mistaken('right', 'wrong'), /WRONGPASS/, site),
        refusalWith(mistaken('localhost', '127.0.0.1'), /altnames/, site),
      ]);

      // Frozen first, so that no connection is told of it.
      owner.signal('SIGSTOP');
      await refusalOf(() => producer.library(messageTo(site)));
      await replica.client.call('CLUSTER', 'FAILOVER', 'TAKEOVER');
      await waitFor('the replica to take over', async () => (await replica.client.role())[0] === 'master');
      await owner.kill();
      await deliversEveryWay(site, producer);

      // With every connection lost at once, clients start again from the nodes that they know of.
      const living = nodes.filter((node) => node !== owner);
      await Promise.all(living.map((node) => node.kill()));
      await refusalOf(() => producer.library(messageTo(site)));
      await Promise.all(living.map((node) => node.start()));
      await deliversEveryWay(site, producer);

      for (const { client } of living) expect(await client.call('ACL', 'LOG')).toEqual([]);
      expect(await worker.terminate()).toBe(0);
      expect(refusals.join() + worker.output.stdout + worker.output.stderr).not.toContain('hunter2');
    }),
  150_000,
);

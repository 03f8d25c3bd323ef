import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, jest, test } from '@jest/globals';
import { freePort } from '../support/ports.js';
import { projectRoot } from '../support/processes.js';
import { startRedis } from '../support/redis.js';
import { trust } from '../support/trust.js';
import { waitFor } from '../support/wait.js';
import { addDocumentedUser } from './harness/acl.js';
import { deliversEveryWay, messageTo, refusalNaming } from './harness/delivers.js';
import { withSite } from './harness/site.js';

jest.setTimeout(150_000);

const PASSWORD = 'hunter2-p@ss:w/rd#%';
const urlOf = (port: number, user = '', password = PASSWORD) =>
  `redis://${user}:${encodeURIComponent(password)}@127.0.0.1:${port}`;

test.concurrent('a password: a wrong one is named and never shown, and works once Redis takes it', () =>
  withSite(async (site) => {
    const redis = site.own(await startRedis([], { password: 'hunter2-other' }));
    const environment = { REDIS_URL: urlOf(redis.port), LOG_LEVEL: 'trace' };
    const [producer, worker] = [site.connect(environment), await site.spawnWorker(environment)];
    const refusal = await refusalNaming(/WRONGPASS/, site, producer);
    await waitFor('the worker to say why', () => worker.output.stdout.includes('WRONGPASS'));
    expect([await worker.status('/healthz'), await worker.status('/readyz')]).toEqual([200, 503]);

    await redis.client.config('SET', 'requirepass', PASSWORD);
    await deliversEveryWay(site, producer);
    expect(await worker.terminate()).toBe(0);
    expect(refusal + worker.output.stdout + worker.output.stderr).not.toContain('hunter2');
  }),
);

test.concurrent(
  'the documented ACL user delivers, retries and replays with nothing denied, in a database other than 0',
  () =>
    withSite(async (site) => {
      const redis = site.own(await startRedis([], { password: 'the-default-user' }));
      await addDocumentedUser(redis, PASSWORD);
      const environment = { REDIS_URL: `${urlOf(redis.port, 'notify')}/3` };
      const [producer, worker] = [site.connect(environment), await site.spawnWorker(environment)];
      await deliversEveryWay(site, producer);

      const { deliveries, channels } = producer.notifier;
      const answers = [503, 400, 200];
      site.receiver.on('/fickle', () => answers.shift());
      await producer.library(messageTo(site, 'fickle'));
      const oneIs = (state: 'failed' | 'delivered') =>
        waitFor(state, async () => (await deliveries.list({ channel: 'fickle', state })).items.length);
      await oneIs('failed');
      await deliveries.replayMany();
      await oneIs('delivered');
      await channels.delete('fickle');
      expect(await worker.metrics('cronengine_notify_redis_up')).toEqual([1]);
      expect(await worker.status('/readyz')).toBe(200);
      expect(await worker.terminate()).toBe(0);

      expect(await redis.client.call('ACL', 'LOG')).toEqual([]);
      expect((await redis.client.info('keyspace')).match(/^db\d+/gm)).toEqual(['db3']);
      await expect(producer.context.store.redis.get('other')).rejects.toThrow('NOPERM');
      await expect(producer.context.store.redis.flushall()).rejects.toThrow('NOPERM');
    }),
);

test.concurrent("the documented ACL user may run every command of our scripts and BullMQ's", () =>
  withSite(async (site) => {
    const redis = site.own(await startRedis());
    await addDocumentedUser(redis, PASSWORD);
    const source = ['src', 'node_modules/bullmq/dist/esm/scripts']
      .flatMap((folder) => readdirSync(join(projectRoot, folder), { recursive: true, withFileTypes: true }))
      .filter(({ name }) => /\.(js|lua)$/.test(name))
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'));
    const commands = new Set(
      [...source.join().matchAll(/\b(?:rcall|redis\.p?call)\(\s*["']((?:XINFO|MEMORY)', '\w+|\w+)/g)].map(
        ([, name]) => name.replace("', '", '|'),
      ),
    );
    // Used only by a user who may: it would show the names of keys that are not ours.
    commands.delete('SCAN');
    expect(commands.size).toBeGreaterThan(50);
    for (const command of commands) {
      const [[, arity]] = (await redis.client.call('COMMAND', 'INFO', command)) as [[string, number]];
      const name = command.split('|');
      const words = Array(Math.abs(arity) - name.length).fill('{cronengine}:key');
      expect(await redis.client.call('ACL', 'DRYRUN', 'notify', ...name, ...words)).toBe('OK');
    }
  }),
);

test.concurrent('TLS delivers with a trusted certificate, and refuses one that is not', () =>
  withSite(async (site) => {
    const [port, { cert, key }] = [await freePort(), site.files];
    const tls = ['--tls-port', String(port), '--tls-cert-file', cert, '--tls-key-file', key];
    const redis = site.own(await startRedis([...tls, '--tls-auth-clients', 'no'], { password: PASSWORD }));
    const environment = { REDIS_URL: urlOf(port).replace('redis:', 'rediss:') };

    const doubter = await site.spawnWorker({ ...environment, NODE_EXTRA_CA_CERTS: undefined });
    const refusal = await refusalNaming(/self.signed certificate/, site, site.connect(environment));
    await waitFor('the worker to say why', () => /self.signed certificate/.test(doubter.output.stdout));
    expect(await doubter.status('/readyz')).toBe(503);
    expect(await redis.client.dbsize()).toBe(0);
    expect(refusal + doubter.output.stdout + doubter.output.stderr).not.toContain('hunter2');
    await doubter.kill();

    site.own({ stop: trust(readFileSync(cert, 'utf8')) });
    await site.spawnWorker(environment);
    await deliversEveryWay(site, site.connect(environment));
  }),
);

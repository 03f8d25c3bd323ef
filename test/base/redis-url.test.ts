import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { readRedisUrl } from '../../src/base/redis-url.js';
import { loadSettings } from '../../src/base/settings.js';
import { createNotifier } from '../../src/index.js';
import { generateKey } from '../../src/store/channels/keyring.js';
import { runProgram } from '../dev/programs.js';
import { runCommand, startProcess } from '../support/processes.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';

const NOTIFY_ENCRYPTION_KEYS = generateKey();
const CHANNEL = { id: 1, type: 'email', to: 'ops@example.com' };
let redis: TestRedis;
beforeAll(async () => {
  redis = await startRedis([], { password: 'hunter2' });
});
afterAll(() => redis.stop());

const php = async (code: string, argument: string) =>
  (
    await runProgram([
      'php',
      '-r',
      `require 'clients/php/NotifyClient.php'; use CronEngine\\NotifyClient; ${code}`,
      argument,
    ])
  ).stdout;

const usual = { host: 'cache', port: 6379, isSecure: false, database: 0, login: {} };
const URLS: [string, object | null][] = [
  [' REDIS://cache/ ', {}],
  ['redis://cache:/03?', { database: 3 }],
  [
    'rediss://a%40b:p@ss:%23+@[::1]:6380/2',
    { host: '::1', port: 6380, isSecure: true, database: 2, login: { username: 'a@b', password: 'p@ss:#+' } },
  ],
  ['redis://hunter2@cache', { login: { password: 'hunter2' } }],
  ['redis://:hunter2@cache', { login: { password: 'hunter2' } }],
  ['redis://ops:@cache:6379', { login: { username: 'ops' } }],
  ...[
    '?db=3',
    '?database=3',
    '/0?password=hunter2',
    '#3',
    '/db3',
    '/3/',
    '/-1',
    ':0',
    ':70000',
    '\u200b',
    '\t/3',
  ].map((end): [string, null] => [`redis://:hunter2@cache${end}`, null]),
  ['redis://:${PASSWORD}@cache', null],
  ['"redis://cache"', null],
  ['cache:6379', null],
];

test('the service and the PHP client read a URL alike, or both refuse it', async () => {
  const inNode = URLS.map(([REDIS_URL]) => {
    try {
      return readRedisUrl(loadSettings({ NOTIFY_ENCRYPTION_KEYS, REDIS_URL }).redisUrl);
    } catch (error) {
      expect(error.message).toMatch(/^(?!.*hunter2).*REDIS_URL/s);
      return null;
    }
  });
  const inPhp = await php(
    `echo json_encode(array_map(function ($url) {
       try { $parts = NotifyClient::parseUrl($url); } catch (InvalidArgumentException) { return null; }
       $login = (object) array_filter(array_splice($parts, 4), 'is_string');
       return ['isSecure' => array_shift($parts) === 'tls', 'login' => $login] + $parts;
     }, json_decode($argv[1])));`,
    JSON.stringify(URLS.map(([url]) => url)),
  );
  const expected = URLS.map(([, parts]) => parts && { ...usual, ...parts });
  expect([inNode, JSON.parse(inPhp)]).toEqual([expected, expected]);
});

test('nothing writes to database 0 in place of one that Redis lacks, and a password needs no colon', async () => {
  const urlOf = (database: number) => `redis://hunter2@127.0.0.1:${redis.port}/${database}`;
  const environment = { NOTIFY_ENCRYPTION_KEYS, REDIS_URL: urlOf(16), NOTIFY_WORKER_PORT: '0' };
  async function put(database: number) {
    const notifier = await createNotifier({
      redisUrl: urlOf(database),
      encryptionKeys: NOTIFY_ENCRYPTION_KEYS,
    });
    return notifier.channels.put(CHANNEL).catch(String).finally(notifier.close);
  }
  const send = (database: number) =>
    php(
      `try { NotifyClient::connect($argv[1])->send(['job' => 1]); } catch (RedisException $error) { echo $error->getMessage(); }`,
      urlOf(database),
    );
  const databases = async () => (await redis.client.info('keyspace')).match(/^db\d+/gm);

  const worker = startProcess(['worker'], environment);
  try {
    const refusals = await Promise.all([
      put(16),
      runCommand(['channels', 'put'], environment, JSON.stringify(CHANNEL)).then(({ stderr }) => stderr),
      send(16),
      waitFor('the worker to say why', () => /.*database 16.*/.exec(worker.output.stdout)?.[0]),
    ]);
    expect(refusals).toEqual(Array(4).fill(expect.stringMatching(/^(?!.*hunter2).*refuses database 16/s)));
    // Its blocking connections are copies, which BullMQ makes.
    expect(await redis.client.client('LIST')).not.toMatch(/cmd=(bzpopmin|xread|eval)/);
  } finally {
    await worker.kill();
  }
  expect(await databases()).toBeNull();
  expect([await put(3), await send(4), await databases()]).toMatchObject([{ id: '1' }, '', ['db3', 'db4']]);
});

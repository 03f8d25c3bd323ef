import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { runProgram } from '../dev/programs.js';
import { heardBy, noticesOf } from '../store/incidents/support.js';
import { projectRoot } from '../support/processes.js';
import { startRedis } from '../support/redis.js';
import { startCluster } from '../support/topologies.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld(['--repl-diskless-sync-delay', '0']);
const manual = readFileSync(join(projectRoot, 'docs/schedulers.md'), 'utf8');
const PASSWORD = 'p@ss/wörd#1';

/** Adds the user with the very line of the manual, and gives its URL. */
async function addScheduler({ redis }: World) {
  const [, rules] = /^ACL SETUSER (.+)$/m.exec(manual)!;
  await redis.client.call('ACL', 'SETUSER', ...rules.replace('PASSWORD', PASSWORD).split(' '));
  return `redis://scheduler:${encodeURIComponent(PASSWORD)}@127.0.0.1:${redis.port}`;
}

const PRELUDE = `require 'clients/php/NotifyClient.php'; require 'examples/php/reports.php'; use CronEngine\\NotifyClient;
  [$failure, $success] = sampleReports('shop'); $url = getenv('REDIS_URL');`;

/** With every argument kept in traces, as a development php.ini has it. */
const php = (code: string, url: string) =>
  runProgram(
    [
      'php',
      ...[
        'zend.exception_ignore_args=0',
        'zend.exception_string_param_max_len=9999',
        'display_errors=1',
        'error_reporting=-1',
      ].flatMap((setting) => ['-d', setting]),
      '-r',
      PRELUDE + code,
    ],
    { env: { REDIS_URL: url } },
  );

test('the example reports a failure and a recovery, as a user that may only add to the stream', async () => {
  const world = await createWorld();
  const url = await addScheduler(world);
  await world.notifier.channels.put(world.webhook('shop'));
  await world.startWorker();
  const result = await runProgram(['php', 'examples/php/producer-stream.php', 'shop'], {
    env: { REDIS_URL: url },
  });
  expect(result).toEqual({ code: 0, stdout: expect.stringMatching(/^Added \d+-\d+\n$/), stderr: '' });
  await world.drained();
  expect(world.receiver.requests.map(({ body }) => JSON.parse(body))).toMatchObject([
    { type: 'job.failed', job: { name: 'Sauvegarde générale' }, run: { error: 'Serveur occup\ufffd' } },
    { type: 'job.recovered' },
  ]);
  for (const words of [
    ['XRANGE', '{cronengine}:messages', '-', '+'],
    ['XADD', '{cronengine}:notices', '*', 'data', '{}'],
    ['HGETALL', '{cronengine}:channel:shop'],
  ])
    expect(await world.redis.client.call('ACL', 'DRYRUN', 'scheduler', ...words)).toMatch(/no permissions/);
});

test('each action of the manual can be sent, and a mute ends with no further run', async () => {
  const world = await createWorld();
  const definition = JSON.stringify(world.webhook('shop'));
  await world.startWorker();
  const send = async (code: string) => {
    expect(
      await php(
        `$job = ['id' => $failure['job']['id']]; NotifyClient::connect($url)->send(${code});`,
        world.redis.url,
      ),
    ).toMatchObject({ code: 0, stdout: '' });
    await world.drained();
  };
  await send(`[['action' => 'put_channel', 'channel' => json_decode('${definition}', true)],
    ['action' => 'mute', 'job' => $job, 'until' => time() + 2], $failure]`);
  const [{ id, muted_until }] = (await world.notifier.jobs.list()).items;
  await waitFor('the alert', () => world.receiver.requests.length);
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(muted_until ?? '1970'));
  await send(`[['action' => 'close', 'job' => $job], ['action' => 'delete_channel', 'channel' => 'shop']]`);
  expect([
    (await world.notifier.jobs.get(id)).status,
    (await world.notifier.channels.list()).items,
    await noticesOf(world.notifier),
  ]).toEqual(['up', [], []]);
});

test("a tick of any size, filtered and with whole pages as errors, goes in order through a connection of the scheduler's own", async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook('shop'));
  const result = await php(
    `$redis = new Redis(); $redis->connect('127.0.0.1', ${world.redis.port});
     $redis->setOption(Redis::OPT_PREFIX, 'app:'); $redis->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_PHP);
     $runs = array_map(fn ($id) => array_replace_recursive($id % 1000 === 1 ? $failure : $success,
       ['run' => ['id' => $id, 'error' => $id % 1000 === 1 ? str_repeat('é', 2_000_000) : null]]), range(0, 2500));
     $notify = new NotifyClient($redis);
     echo count($notify->send(array_filter($runs, fn ($report) => $report['run']['id'] > 0))), ' ', count($notify->send([])), ' ';
     echo count($notify->send(array_replace_recursive($failure, ['run' => ['id' => 3000]])));`,
    '',
  );
  expect(result).toEqual({ code: 0, stdout: expect.stringMatching(/^[4-9] 0 1$/), stderr: '' });
  await world.startWorker();
  await world.drained();
  expect(await heardBy(world.notifier, 'shop')).toEqual([
    ...[1, 1001, 2001].flatMap((run) => [`${run} job.failed`, `${run + 1} job.recovered`]),
    '3000 job.failed',
  ]);
  expect(JSON.parse(world.receiver.requests[0].body).run.error).toMatch(
    /^é{4000,} … \[truncated\] … é{4000,}$/,
  );
  expect(await noticesOf(world.notifier)).toEqual([]);
});

test('a field that JSON cannot hold, or a huge one, stops neither its message nor another', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook('shop'));
  const result = await php(
    `$changes = [['run' => ['duration_ms' => NAN]], ['job' => ['name' => str_repeat('x', 2 ** 24)]],
       ['run' => ['error' => STDIN]], ['run' => ['error' => new Exception('No route')]],
       ['run' => ['error' => [...array_fill(0, 20_000, 'copied'), 'No space']]]];
     NotifyClient::connect($url)->send(array_map(
       fn ($change, $id) => array_replace_recursive($failure, $change, ['job' => ['id' => $id]]), $changes, range(0, 4)));`,
    world.redis.url,
  );
  expect(result).toEqual({ code: 0, stdout: '', stderr: '' });
  await world.startWorker();
  await world.drained();
  const { items } = await world.notifier.deliveries.list({ state: 'delivered' });
  expect(items.map(({ event }) => event).reverse()).toMatchObject([
    { run: { duration_ms: null } },
    { job: { name: '' } },
    { run: { error: null } },
    { run: { error: 'No route' } },
    { run: { error: expect.stringMatching(/^copied\n.*\nNo space$/s) } },
  ]);
  expect((await noticesOf(world.notifier)).map(({ reason }) => reason.message)).toEqual(
    ['run.duration_ms', 'job.name', 'run.error'].map((field) => expect.stringContaining(field)),
  );
});

test('what cannot be sent throws with its cause, and shows no credential', async () => {
  const world = await createWorld();
  const [url, { client }] = [await addScheduler(world), world.redis];
  async function failure(code: string, given = url) {
    const secret = `$failure['notify'][0]['channel'] = ['id' => 1, 'secret' => 'TOP' . 'SECRET'];`;
    const { stdout } = await php(
      `${secret} try { ${code}; } catch (Throwable $error) { echo $error, print_r($error->getTrace(), true); }`,
      given,
    );
    expect(stdout).not.toMatch(/TOPSECRET|wörd|w%C3%B6rd|mistyped/);
    return stdout.split(/ in \//)[0];
  }
  const send = (messages = '$failure') => `NotifyClient::connect($url)->send(${messages})`;
  expect(await failure(send(), url.replace(/:p%40[^@]+/, ':mistyped'))).toMatch(/^RedisException: WRONGPASS/);
  expect(await failure(send(), url.replace('redis:', 'http:'))).toMatch(
    /^InvalidArgumentException: The URL must/,
  );
  expect(await client.exists('{cronengine}:messages')).toBe(0);
  expect(
    await failure(send(`[array_fill_keys(range('a', 'z'), str_repeat('x', 2 ** 19)), $failure]`)),
  ).toMatch(/Message 0 is larger than 8 MiB. The others were sent/);
  expect(await client.xlen('{cronengine}:messages')).toBe(1);
  await client.set('{cronengine}:messages', 'damaged');
  expect(await failure(send())).toMatch(/^RedisException: WRONGTYPE/);
  world.onEnd(() => client.config('SET', 'maxmemory', 0));
  await client.config('SET', 'maxmemory', 1);
  expect(await failure(send())).toMatch(/^RedisException: OOM/);
});

test('after a timeout, it never takes the late reply for that of the next entry', async () => {
  const world = await createWorld();
  const { port, client } = world.redis;
  const url = await addScheduler(world);
  await client.call('ACL', 'SETUSER', 'scheduler', '+select');
  const { stdout } = await php(
    `[$operator, $own] = [new Redis(), new Redis()];
     $operator->connect('127.0.0.1', ${port}); $own->connect('127.0.0.1', ${port}, 5, null, 0, 1);
     function attempt($notify) {
       try { $notify->send(['job' => 1]); echo "sent\\n"; } catch (RedisException $error) { echo $error->getMessage(), "\\n"; }
     }
     foreach ([NotifyClient::connect("$url/3", timeoutSeconds: 1), new NotifyClient($own)] as $notify) {
       $operator->rawCommand('CLIENT', 'PAUSE', '30000', 'WRITE'); attempt($notify); $operator->rawCommand('CLIENT', 'UNPAUSE');
       $operator->config('SET', 'maxmemory', '1'); attempt($notify);
       $operator->config('SET', 'maxmemory', '0'); attempt($notify);
     }
     $operator->select(3); echo $operator->xLen('{cronengine}:messages') > 0 ? 'in 3' : 'elsewhere';`,
    url,
  );
  expect(stdout.split('\n')).toEqual(
    [
      'error on read|read error',
      '^OOM',
      '^sent',
      'error on read|read error',
      'new NotifyClient',
      'new NotifyClient',
      '^in 3',
    ].map((answer) => expect.stringMatching(answer)),
  );
});

/** `attempt` prints how a send ended. The client's clock stands still, but for `$laterMs`. */
const STEPS = `eval('namespace CronEngine; function hrtime() { return $GLOBALS["nanoseconds"]; }'); $nanoseconds = 0;
  function attempt($notify, $laterMs = 0) {
    $GLOBALS['nanoseconds'] += $laterMs * 1e6;
    try { $notify->send(['job' => 1]); echo "sent\\n"; } catch (Exception $error) { echo $error->getMessage(), "\\n"; }
  }
  function open($port) { $redis = new Redis(); $redis->connect('127.0.0.1', $port); return $redis; }
  function until($isTrue) { while (!$isTrue()) usleep(10_000); }
  function untilSent($notify) { until(function () use ($notify) { ob_start(); attempt($notify); return ob_get_clean() === "sent\\n"; }); }`;

const linesLike = (...patterns: string[]) => [...patterns.map((each) => expect.stringMatching(each)), ''];

test('it waits for a replica that comes, hangs or has just gone, unless it may not or is told not to', async () => {
  const world = await createWorld();
  const [url, replica] = [await addScheduler(world), await startRedis()];
  world.onEnd(replica.stop);
  const { stdout } = await php(
    `${STEPS} [$primary, $replica] = [open(${world.redis.port}), open(${replica.port})];
     $notify = NotifyClient::connect($url);
     $primary->rawCommand('CONFIG', 'RESETSTAT'); attempt($notify); attempt($notify, 999);
     $calls = $primary->info('commandstats'); echo $calls['cmdstat_info'], $calls['cmdstat_wait'] ?? ' and no WAIT', "\\n";

     $replica->rawCommand('REPLICAOF', '127.0.0.1', '${world.redis.port}');
     untilSent(NotifyClient::connect($url, replicas: 1));
     $replica->rawCommand('CLIENT', 'PAUSE', '60000', 'WRITE');
     attempt($notify, 1); attempt(new NotifyClient($primary)); attempt(NotifyClient::connect($url, replicas: 1));
     putenv('NOTIFY_REDIS_REPLICAS=0'); attempt(NotifyClient::connect($url)); putenv('NOTIFY_REDIS_REPLICAS');
     $primary->rawCommand('ACL', 'SETUSER', 'scheduler', '-wait'); attempt(NotifyClient::connect($url));
     $primary->rawCommand('ACL', 'SETUSER', 'scheduler', '+wait');
     $replica->rawCommand('CLIENT', 'UNPAUSE'); untilSent($notify);

     $replica->rawCommand('REPLICAOF', 'NO', 'ONE');
     until(fn () => $primary->info('replication')['connected_slaves'] === 0);
     attempt($notify, 3_600_000); attempt($notify, 15_000);`,
    url,
  );
  expect(stdout.split('\n')).toEqual(
    linesLike(
      ...['^sent', '^sent', '^calls=1,.* and no WAIT'],
      ...['did not confirm', 'did not confirm', '^0 of the 1 required', '^sent', '^sent'],
      ...['a failover may be under way', '^sent'],
    ),
  );
});

test('it leaves a demoted primary for the one that its address now leads to, in the same database', async () => {
  const world = await createWorld();
  const [old, promoted] = [await startRedis(), await startRedis()];
  for (const { stop } of [old, promoted]) world.onEnd(stop);
  const { stdout } = await php(
    `${STEPS} [$old, $promoted, $own] = [open(${old.port}), open(${promoted.port}), open(${old.port})];
     $own->select(3);
     $clients = [NotifyClient::connect("$url/3"), new NotifyClient($own)];
     $old->rawCommand('REPLICAOF', '127.0.0.1', '${world.redis.port}');
     attempt($clients[0]);
     // Open connections outlast a change of port.
     $old->config('SET', 'port', '0'); $promoted->config('SET', 'port', '${old.port}');
     array_map('attempt', $clients);
     $promoted->select(3); echo $promoted->xLen('{cronengine}:messages'), "\\n";`,
    old.url,
  );
  expect(stdout.split('\n')).toEqual(linesLike('^READONLY', '^sent', '^sent', '^2$'));
});

test("through a Cluster client it waits for the slot's replica, follows the slot, and leaves the client's options as they were", async () => {
  const world = await createWorld();
  const { nodes, owner, replica, stop } = await startCluster('secret');
  world.onEnd(stop);
  const target = nodes.find((node) => node !== owner)!;
  const { stdout } = await php(
    `${STEPS} [$owner, $replica, $target] = array_map('open', [${[owner, replica, target].map(({ port }) => port)}]);
     foreach ([$owner, $replica, $target] as $node) $node->auth('secret');
     $cluster = new RedisCluster(null, ['127.0.0.1:${owner.port}'], 5, 5, false, 'secret');
     $cluster->setOption(Redis::OPT_PREFIX, '{app}:'); $cluster->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_PHP);
     $notify = new NotifyClient($cluster);
     $replica->rawCommand('CLIENT', 'PAUSE', '60000', 'WRITE'); attempt($notify);
     $replica->rawCommand('CLIENT', 'UNPAUSE'); untilSent($notify);

     $owner->del('{cronengine}:messages');
     [$slot, $id] = [$owner->rawCommand('CLUSTER', 'KEYSLOT', '{cronengine}'), $target->rawCommand('CLUSTER', 'MYID')];
     $target->rawCommand('CLUSTER', 'SETSLOT', $slot, 'IMPORTING', $owner->rawCommand('CLUSTER', 'MYID'));
     foreach ([$target, $owner] as $node) $node->rawCommand('CLUSTER', 'SETSLOT', $slot, 'NODE', $id);
     attempt($notify);
     echo $cluster->_prefix('key'), $cluster->_serialize(1), "\\n";`,
    '',
  );
  expect(stdout.split('\n')).toEqual(linesLike('did not confirm', '^sent', '^{app}:keyi:1;'));
  expect(await target.client.xrange('{cronengine}:messages', '-', '+')).toEqual([
    [expect.any(String), ['data', '[{"job":1}]']],
  ]);
});

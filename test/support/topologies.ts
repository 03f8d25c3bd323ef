import { freePort } from './ports.js';
import { startRedis, type TestRedis, type TlsFiles } from './redis.js';
import { waitFor } from './wait.js';

export const DURABLE = ['--appendonly', 'yes', '--appendfsync', 'always'];

const NAME = 'notify';
const FAILOVER_MS = 60_000;

const replicating = (password: string) => [
  ...DURABLE,
  ...['--masterauth', password, '--repl-diskless-sync-delay', '0'],
];

const isInSync = async ({ client }: TestRedis) =>
  (await client.info('replication')).includes('master_link_status:up');

/** A primary, a replica and three Sentinels, all with passwords. They announce each other by address. */
export async function startSentinels(password: string, sentinelPassword: string, tls?: TlsFiles) {
  const [scheme, host] = tls ? ['rediss', 'localhost'] : ['redis', '127.0.0.1'];
  const first = await startRedis(replicating(password), { password, tls });
  const second = await startRedis(
    [...replicating(password), '--replicaof', '127.0.0.1', String(first.port)],
    { password, tls },
  );
  await waitFor('the replica to catch up', () => isInSync(second));
  const sentinel = [
    `sentinel monitor ${NAME} 127.0.0.1 ${first.port} 2`,
    `sentinel auth-pass ${NAME} ${password}`,
    `sentinel down-after-milliseconds ${NAME} 2000`,
    `sentinel failover-timeout ${NAME} 4000`,
  ];
  const sentinels: TestRedis[] = [];
  while (sentinels.length < 3)
    sentinels.push(await startRedis([], { password: sentinelPassword, sentinel, tls }));
  let [primary, replica] = [first, second];

  const allSentinelsSay = async (pattern: string) =>
    (await Promise.all(sentinels.map(({ client }) => client.info('sentinel')))).every((text) =>
      text.includes(pattern),
    );
  const settled = () =>
    waitFor(
      'the Sentinels to be ready for a failover',
      async () =>
        (await allSentinelsSay(`status=ok,address=127.0.0.1:${primary.port},slaves=1,sentinels=3`)) &&
        isInSync(replica),
      FAILOVER_MS,
    );
  async function switched() {
    await waitFor('a failover', () => allSentinelsSay(`:${replica.port},`), FAILOVER_MS);
    [primary, replica] = [replica, primary];
  }
  await settled();

  return {
    environment: {
      // The host is not dialled.
      REDIS_URL: `${scheme}://:${encodeURIComponent(password)}@${host}:${first.port}`,
      REDIS_SENTINELS: sentinels.map(({ port }) => `${host}:${port}`).join(),
      REDIS_SENTINEL_NAME: NAME,
      REDIS_SENTINEL_PASSWORD: sentinelPassword,
    },
    primary: () => primary,
    sentinels,
    /** Returns once the replica has taken over. */
    async killPrimary() {
      await primary.kill();
      await switched();
    },
    /** A failover with the primary alive: it takes writes for a while longer, and those are lost. */
    async demotePrimary() {
      const { client } = sentinels[0];
      // A Sentinel that has agreed gives up if a step outlasts `failover-timeout`, and does not start again by itself.
      await waitFor(
        'a Sentinel to promote the replica',
        async () => {
          const state = String(await client.call('SENTINEL', 'MASTER', NAME));
          if (state.includes(`,port,${replica.port},`)) return true;
          if (!state.includes('failover_in_progress'))
            await client.call('SENTINEL', 'FAILOVER', NAME).catch(() => false);
          return false;
        },
        FAILOVER_MS,
      );
      await switched();
    },
    /** Brings the former primary back as the replica. */
    async rejoin() {
      if (!replica.isRunning) await replica.start();
      await replica.client.replicaof('127.0.0.1', primary.port);
      await settled();
    },
    stop: () => Promise.all([...sentinels, first, second].map((server) => server.stop())),
  };
}

/** Three primaries, and a replica of the one that holds the default prefix. It takes over only when it is told to. */
export async function startCluster(password: string, tls?: TlsFiles) {
  const nodes: (TestRedis & { busPort: number })[] = [];
  while (nodes.length < 4) {
    const busPort = await freePort();
    const clustered = ['--cluster-enabled', 'yes', '--cluster-port', String(busPort)];
    const node = await startRedis(
      [
        ...replicating(password),
        ...clustered,
        '--cluster-node-timeout',
        '3000',
        '--cluster-replica-no-failover',
        'yes',
      ],
      { password, tls },
    );
    await node.client.call('CLUSTER', 'SET-CONFIG-EPOCH', nodes.length + 1);
    nodes.push(Object.assign(node, { busPort }));
  }
  const cluster = async ({ client }: TestRedis, ...words: (string | number)[]) =>
    String(await client.call('CLUSTER', ...words));
  const everyNode = async (command: string, isTrue: (answer: string) => boolean) =>
    (await Promise.all(nodes.map((node) => cluster(node, command)))).every(isTrue);

  const SLOTS_EACH = 5462;
  for (const [index, node] of nodes.slice(0, 3).entries()) {
    await cluster(node, 'ADDSLOTSRANGE', index * SLOTS_EACH, Math.min((index + 1) * SLOTS_EACH, 16_384) - 1);
    for (const other of nodes.slice(index + 1))
      await cluster(node, 'MEET', '127.0.0.1', other.port, other.busPort);
  }
  const slot = Number(await cluster(nodes[0], 'KEYSLOT', '{cronengine}'));
  const owner = nodes[Math.floor(slot / SLOTS_EACH)];
  const replica = nodes[3];
  await waitFor('the Cluster to form', () => everyNode('INFO', (text) => text.includes('cluster_state:ok')));
  await cluster(replica, 'REPLICATE', await cluster(owner, 'MYID'));
  await waitFor(
    'the replica to catch up',
    async () => (await isInSync(replica)) && everyNode('NODES', (text) => text.includes('slave')),
  );

  return {
    nodes,
    owner,
    replica,
    /** Opens a move of the default prefix's slot, to be taken in the steps of `redis-cli --cluster reshard`. */
    async startMove(source: TestRedis, target: TestRedis) {
      const targetId = await cluster(target, 'MYID');
      await cluster(target, 'SETSLOT', slot, 'IMPORTING', await cluster(source, 'MYID'));
      await cluster(source, 'SETSLOT', slot, 'MIGRATING', targetId);
      const keysLeft = () => source.client.cluster('GETKEYSINSLOT', slot, 1_000_000);
      /** It fails for a key that both nodes have. */
      async function migrate(keys: string[]) {
        if (keys.length === 0) return;
        await source.client.call(
          'MIGRATE',
          '127.0.0.1',
          target.port,
          '',
          0,
          20_000,
          'AUTH',
          password,
          'KEYS',
          ...keys,
        );
      }
      return {
        keysLeft,
        migrate,
        async finish() {
          await migrate(await keysLeft());
          for (const node of [target, source]) await cluster(node, 'SETSLOT', slot, 'NODE', targetId);
        },
      };
    },
    stop: () => Promise.all(nodes.map((node) => node.stop())),
  };
}

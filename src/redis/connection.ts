import type { Cluster, ClusterOptions, Redis, RedisOptions } from 'ioredis';
import { RememberingCluster } from './cluster.js';
import { GatheringRedis } from './gathering-redis.js';
import { parseEndpoint } from '../base/network-syntax.js';
import { readRedisUrl } from '../base/redis-url.js';
import { absorbSecondErrors, insistOnDatabase, reportClusterErrors } from './errors.js';
import { tlsAccepting, tlsFor } from './tls.js';
import type { Settings } from '../base/settings.js';

/** One connection, and the prefix of every key that is reached through it. */
export interface Store {
  readonly redis: Redis | Cluster;
  readonly prefix: string;
  /** The time that scripts are given, in place of Redis's own. It may step back, but not behind that. */
  readonly microseconds?: () => number;
  /** Its scripts write even when Redis is past its maxmemory. */
  readonly mayOverfill?: boolean;
  /** Its scripts run only on data of this format. `reach` returns once Redis has that, or throws why not. */
  readonly format?: { number: number; reach(): Promise<void> } | undefined;
}

/** A worker waits out an outage, with its commands queued. A producer has a caller to answer, and fails. */
type Role = 'worker' | 'producer';

const COMMAND_TIMEOUT_MS = 2500;

const roleOptions = {
  // The socket timeout finds a peer that vanished. It outlasts BullMQ's longest blocking read, ten seconds.
  worker: { maxRetriesPerRequest: null, socketTimeout: 15_000 },
  producer: {
    maxRetriesPerRequest: 0,
    commandTimeout: COMMAND_TIMEOUT_MS,
    socketTimeout: 2 * COMMAND_TIMEOUT_MS,
    autoResendUnfulfilledCommands: false,
  },
} satisfies Record<Role, RedisOptions>;

// While our slot moves, every script is told to try again. A worker does so for some minutes, so that a delivery that
// it has made is recorded and not made again. Not for ever, as ioredis wraps the command anew with each try.
const clusterRoleOptions = {
  worker: {
    enableOfflineQueue: true,
    // If this check fails, as in a failover, `connect()` never settles, and BullMQ takes no job while it waits on that.
    enableReadyCheck: false,
    maxRedirections: 3000,
    retryDelayOnTryAgain: 200,
    retryDelayOnMoved: 20,
  },
  producer: { enableOfflineQueue: false },
} satisfies Record<Role, ClusterOptions>;

const reconnectDelay = (attempt: number): number => Math.min(attempt * 50, 500);

function createClient(settings: Settings, role: Role): Redis | RememberingCluster {
  const { host, port, isSecure, database, login } = readRedisUrl(settings.redisUrl);
  const options = {
    ...roleOptions[role],
    ...login,
    ...(isSecure && { tls: tlsFor(host, host) }),
    connectTimeout: 5000,
    disconnectTimeout: 200,
    keepAlive: 10_000,
    // No one ACL line could allow CLIENT SETINFO, since Redis 7.0 refuses the name.
    disableClientInfo: true,
  };
  if (settings.redisCluster) {
    return new RememberingCluster(
      { host, port },
      {
        redisOptions: options,
        clusterRetryStrategy: reconnectDelay,
        ...clusterRoleOptions[role],
        slotsRefreshInterval: 5000,
        // Certificates name hosts, so names must not be replaced by their addresses.
        dnsLookup: (name, done) => {
          done(null, name);
        },
      },
    );
  }
  const sentinels = settings.redisSentinels.flatMap((entry) => parseEndpoint(entry, 26379) ?? []);
  return new GatheringRedis({
    ...options,
    db: database,
    enableOfflineQueue: role === 'worker',
    retryStrategy: reconnectDelay,
    // A primary that was demoted answers READONLY; reconnecting finds the new one.
    reconnectOnError: (error) => (error.message.includes('READONLY') ? 2 : false),
    ...(settings.redisSentinelName === undefined
      ? { host, port }
      : {
          name: settings.redisSentinelName,
          sentinels,
          sentinelRetryStrategy: reconnectDelay,
          sentinelCommandTimeout: COMMAND_TIMEOUT_MS,
          failoverDetector: true,
          ...(settings.redisSentinelPassword !== undefined && {
            sentinelPassword: settings.redisSentinelPassword,
          }),
          ...(isSecure && {
            enableTLSForSentinelMode: true,
            tls: tlsAccepting([host]),
            sentinelTLS: tlsAccepting([...sentinels.map((sentinel) => sentinel.host), host]),
          }),
        }),
  });
}

/** The one way to connect to Redis. It reconnects for as long as it is open. */
export function openStore(settings: Settings, role: Role, onError: (error: Error) => void): Store {
  const redis = createClient(settings, role);
  if (redis instanceof RememberingCluster) reportClusterErrors(redis, onError);
  else absorbSecondErrors(insistOnDatabase(redis)).on('error', onError);
  return { redis, prefix: settings.prefix };
}

/** Where Redis is, without its credentials. */
export function describeRedis(settings: Settings): string {
  return settings.redisSentinelName === undefined
    ? new URL(settings.redisUrl).host
    : `${settings.redisSentinelName} (through Sentinel)`;
}

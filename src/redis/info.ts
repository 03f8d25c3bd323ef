import { Command } from 'ioredis';
import { messageOf } from '../base/errors.js';
import type { Store } from './connection.js';

/** Each is undefined where Redis does not tell: a hosted one may deny INFO, or leave fields out. */
export interface RedisInfo {
  version: string | undefined;
  usedBytes: number | undefined;
  /** 0 when there is no limit. */
  maxBytes: number | undefined;
  evictionPolicy: string | undefined;
  isAppendOnly: boolean | undefined;
  /** Those that are connected, and no longer being sent their first copy. */
  replicas: number | undefined;
}

/** On a Cluster, it is asked of the node that holds our keys. */
async function askInfo({ redis, prefix }: Store): Promise<string> {
  const command = new Command('info', [], { replyEncoding: 'utf8' });
  command.getKeys = () => [`${prefix}:`];
  try {
    return String(await redis.sendCommand(command));
  } catch (error) {
    if (messageOf(error).startsWith('NOPERM')) return '';
    throw error;
  }
}

export async function readRedisInfo(store: Store): Promise<RedisInfo> {
  const text = await askInfo(store);
  function field<Value>(name: string, parse: (value: string) => Value): Value | undefined {
    const value = new RegExp(`^${name}:(.+)$`, 'm').exec(text)?.[1];
    return value === undefined ? undefined : parse(value);
  }
  const starting = text.match(/^slave\d+:.*state=(?!online)/gm)?.length ?? 0;
  return {
    version: field('redis_version', String),
    usedBytes: field('used_memory', Number),
    maxBytes: field('maxmemory', Number),
    evictionPolicy: field('maxmemory_policy', String),
    isAppendOnly: field('aof_enabled', (value) => value === '1'),
    replicas: field('connected_slaves', (value) => Number(value) - starting),
  };
}

import type { RedisInfo } from './info.js';

interface Remark {
  check: 'version' | 'eviction' | 'persistence' | 'unchecked';
  message: string;
  /** False where nothing is known to be wrong. */
  fix: string | false;
}

function reviewVersion({ version }: RedisInfo): Remark | undefined {
  if (version === undefined || version.localeCompare('7', 'en', { numeric: true }) >= 0) return undefined;
  return {
    check: 'version',
    message: `Redis ${version} is too old.`,
    fix: 'Use Redis 7 or later, or Valkey.',
  };
}

function reviewEviction({ evictionPolicy }: RedisInfo): Remark | undefined {
  if (evictionPolicy === undefined || evictionPolicy === 'noeviction') return undefined;
  return {
    check: 'eviction',
    message: `Redis's eviction policy is ${evictionPolicy}, so it drops keys silently when it is full.`,
    fix: 'Set maxmemory-policy to noeviction.',
  };
}

function reviewPersistence({ isAppendOnly, replicas = 0 }: RedisInfo): Remark | undefined {
  if (replicas > 0 && isAppendOnly !== true) {
    const message = `Redis reports no append-only file, so its data outlives a crash only on a replica. Replicas: ${replicas}.`;
    return { check: 'persistence', message, fix: false };
  }
  if (isAppendOnly !== false) return undefined;
  return {
    check: 'persistence',
    message:
      'Redis has no append-only file and no replica, so a restart loses channels and pending deliveries.',
    fix: 'Set appendonly to yes, or add a replica with automatic failover.',
  };
}

function listUnchecked(info: RedisInfo): Remark | undefined {
  const unknown = [
    info.version === undefined && 'the version (7 or later)',
    info.evictionPolicy === undefined && 'the eviction policy (noeviction)',
    info.isAppendOnly === undefined && !info.replicas && 'persistence (an append-only file or a replica)',
    (info.usedBytes === undefined || info.maxBytes === undefined) &&
      'memory (intake will not stop before Redis is full)',
  ].filter((each) => each !== false);
  if (unknown.length === 0) return undefined;
  const message = `Redis denies INFO or leaves fields out, so these could not be checked: ${unknown.join(', ')}.`;
  return { check: 'unchecked', message, fix: false };
}

/** What about this server could lose deliveries, and what it would not tell. */
export function reviewRedis(info: RedisInfo): Remark[] {
  return [reviewVersion, reviewEviction, reviewPersistence, listUnchecked].flatMap(
    (review) => review(info) ?? [],
  );
}

// The one test file that knows the names of our keys. Other tests go by what a user can observe.
import type { Redis } from 'ioredis';

const PREFIX = '{cronengine}:';
const DAY_MS = 86_400_000;

/** Records that outlast the work: BullMQ's queues, what users stored and look up, and the fleet's own marks. */
const LASTING =
  /^(deliveries|inbox|messages|channels?|tenants?|history|seen|unsent|incidents?|jobs|runs|notices|fleet)(:|$)/;
/** Those among them that list unfinished deliveries. */
const UNFINISHED = /^(deliveries:(wait|active|delayed|prioritized|.*:lock)|history:pending)$/;

/** For when all work has ended: the keys that are no lasting record, and will still be there in a day. */
export async function leftovers(client: Redis): Promise<string[]> {
  const names = (await client.keys(`${PREFIX}*`)).map((key) => key.slice(PREFIX.length));
  const passing = names.filter((name) => !LASTING.test(name));
  const [[seconds], ...lifetimes] = await Promise.all([
    client.time(),
    ...passing.map((name) => client.pttl(PREFIX + name)),
  ]);
  // The test's clock may be ahead of Redis's.
  const mostMs = Date.now() - Number(seconds) * 1000 + DAY_MS;
  return [
    ...names.filter((name) => UNFINISHED.test(name)),
    ...passing.filter((_name, index) => lifetimes[index] === -1 || lifetimes[index] > mostMs),
  ].sort();
}

/** Puts back what was damaged. */
export type Mend = () => Promise<unknown>;

async function overwriteFields(client: Redis, name: string, fields: Record<string, string>): Promise<Mend> {
  const key = PREFIX + name;
  const before = await client.hgetall(key);
  await client.hset(key, fields);
  return async () => {
    for (const field of Object.keys(fields))
      await (field in before ? client.hset(key, field, before[field]) : client.hdel(key, field));
  };
}

/** Every command that expects the record then fails. The mend deletes it. */
async function spoilKey(client: Redis, name: string): Promise<Mend> {
  await client.set(PREFIX + name, 'damaged');
  return () => client.del(PREFIX + name);
}

export const damageDelivery = (client: Redis, id: string, data = '{') =>
  overwriteFields(client, `deliveries:${id}`, { data });

export const damageInboxJob = (client: Redis, id: string, data = '{') =>
  overwriteFields(client, `inbox:${id}`, { data });

export const damageInboxOptions = (client: Redis, id: string, opts: string) =>
  overwriteFields(client, `inbox:${id}`, { opts });

export const damageInboxScheduler = (client: Redis, id: string, data: string) =>
  overwriteFields(client, `inbox:repeat:${id}`, { data });

export const damageDefinition = (client: Redis, channel: string, sealed: string) =>
  overwriteFields(client, `channel:${channel}`, { sealed });

export const damageDefinitionDate = (client: Redis, channel: string) =>
  overwriteFields(client, `channel:${channel}`, { definedAt: 'damaged' });

export const damageLearnedFields = (client: Redis, channel: string) =>
  overwriteFields(client, `channel:${channel}`, { learned: '{' });

export const damageChannel = (client: Redis, channel: string) => spoilKey(client, `channel:${channel}`);

/** A report of this cron job then cannot be accepted. */
export const damageRuns = (client: Redis, jobId: number) => spoilKey(client, `runs:${jobId}`);

/** What an open incident knows of its alert to this channel. */
export const damageAlert = (client: Redis, jobId: number, channel: string) =>
  overwriteFields(client, `incident:${jobId}`, { [`channel:${channel}`]: '{' });

export const damageOrder = (client: Redis, jobId: number, channel: string) =>
  spoilKey(client, `order:${jobId}:${channel}`);

/** No channel can then be recorded as gone. */
export const damageGoneList = (client: Redis) => spoilKey(client, 'channels:gone');

/** As if BullMQ's stall check had taken the delivery back so many times. */
export const setStalls = (client: Redis, id: string, count: number) =>
  overwriteFields(client, `deliveries:${id}`, { stc: String(count) });

/** As if every finished delivery had ended decades ago. */
export async function ageHistory(client: Redis): Promise<void> {
  for (const key of ['completed', 'failed'].map((state) => `${PREFIX}deliveries:${state}`))
    await client.zunionstore(key, 1, key, 'WEIGHTS', 0.5);
}

/** Leaves the newest jobs of a paused inbox where BullMQ 5 adds them. */
export async function asAddedByBullmq5(client: Redis, count: number): Promise<void> {
  const ids = (await client.lpop(`${PREFIX}inbox:wait`, count)) ?? [];
  await client.lpush(`${PREFIX}inbox:paused`, ...ids.reverse());
}

/** The keys of incidents, of which none is left once every job is up and has been said to be. */
export const incidentKeys = (client: Redis) => client.keys(`${PREFIX}incident*`);

/** For each channel that keeps definitions which it has moved from: how many, and for how many more days. */
export async function formerDefinitions(client: Redis) {
  const keys = await client.keys(`${PREFIX}channels:former:*`);
  return Promise.all(
    keys.map(async (key) => ({
      count: await client.zcard(key),
      days: Math.round((await client.pttl(key)) / DAY_MS),
    })),
  );
}

/** The keys of deliveries and of the history's indexes, of which none is left once all has been pruned. */
export const historyKeys = async (client: Redis) =>
  (await client.keys('*')).filter((key) => /:history:(?!clock|cursor)|:unsent:|:d[\da-f]{13}\b/.test(key));

/** The tenant's erasure has come to the inbox jobs that a reader holds. */
export const isErasureAtHeldJobs = async (client: Redis, tenant: string) =>
  (await client.hget(`${PREFIX}tenant:record:${tenant}`, 'reached')) === '5 0';

/** Of each set that finds repeats: when its oldest and newest entries were made, and when Redis will drop it. */
export async function deduplicationSets(client: Redis) {
  const keys = await client.keys(`${PREFIX}seen:???`);
  return Promise.all(
    keys.map(async (key) => {
      const entries = await client.zrange(key, '0', '-1', 'WITHSCORES');
      const [oldest, newest] = [Number(entries[1]) / 1000, Number(entries.at(-1)) / 1000];
      return { oldest, newest, endsAt: await client.pexpiretime(key) };
    }),
  );
}

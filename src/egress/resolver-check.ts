import { randomBytes } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { within } from '../base/deadline.js';
import { codeOf } from '../base/errors.js';
import { shortageBehind, type Shortage } from './shortage.js';

const LOOPBACK = '127.0.0.1';

/**
 * No customer can break this zone, and no resolver can speak for it: a copy of the root does not hold it, and its
 * signed denials are opt-out, from which no others may be inferred (RFC 8198).
 */
export const OUTSIDE = 'com';

/** A name that no cache holds. */
export const freshNameIn = (zone: string): string =>
  `cronengine-check-${randomBytes(8).toString('hex')}.${zone}`;

/** That there is no such name, or no such record, is an answer too. */
export const isAnswer = (error?: string): boolean =>
  error === undefined || error === 'ENOTFOUND' || error === 'ENODATA';

/** `refuses`: it is there, but will not say. Some resolvers treat all but a few zones that way. */
export type Health = 'works' | 'refuses' | Shortage;

/** c-ares reports a socket that it could not open as a server that refused it. */
async function findSocketShortage(): Promise<Shortage | undefined> {
  const socket = createSocket('udp4');
  try {
    await once(socket.bind(0, LOOPBACK), 'listening');
    return undefined;
  } catch (error) {
    return shortageBehind(codeOf(error), LOOPBACK);
  } finally {
    socket.close();
  }
}

async function askControls(
  servers: readonly string[],
  zones: readonly string[],
  waitMs: number,
): Promise<Health> {
  // Each server apart, so that a dead one does not use up the wait.
  const resolvers = (servers.length > 0 ? servers : new Resolver().getServers()).map((server) => {
    const resolver = new Resolver({ timeout: 500, tries: 4 });
    resolver.setServers([server]);
    return resolver;
  });
  let otherwise: Health = 'resolver';
  const questions = resolvers
    .flatMap((resolver) => zones.map((zone) => resolver.resolve4(freshNameIn(zone))))
    .map((question) =>
      question.catch((error: unknown) => {
        if (codeOf(error) === 'EREFUSED') otherwise = 'refuses';
        if (!isAnswer(codeOf(error) ?? 'EUNKNOWN')) throw error;
      }),
    );
  const answered = Promise.any(questions).then(
    (): Health => 'works',
    () => otherwise,
  );
  const health = await within(waitMs, answered, () => otherwise);
  for (const resolver of resolvers) resolver.cancel();
  return health;
}

/** Tells our resolver's failure from that of a customer's name server: it works if it reaches any of the zones. */
export async function checkResolver(
  servers: readonly string[],
  zones: readonly string[],
  waitMs: number,
): Promise<Health> {
  const shortage = await findSocketShortage();
  if (shortage !== undefined) return shortage;
  const health = await askControls(servers, zones, waitMs);
  return health === 'resolver' ? ((await findSocketShortage()) ?? health) : health;
}

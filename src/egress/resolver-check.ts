import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { within } from '../base/deadline.js';
import { codeOf } from '../base/errors.js';
import { shortageBehind, type Shortage } from './shortage.js';

const LOOPBACK = '127.0.0.1';

/** That there is no such name, or no such record, is an answer too. */
export const isAnswer = (error?: string): boolean =>
  error === undefined || error === 'ENOTFOUND' || error === 'ENODATA';

/** `refuses`: it is there, but will not say. Some resolvers treat only the root that way. */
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
  knownName: string | undefined,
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
    .flatMap((resolver) => [resolver.resolveNs('.'), ...(knownName ? [resolver.resolve4(knownName)] : [])])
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

/**
 * Tells our resolver's failure from that of a customer's name server, which look alike. It asks what no one
 * customer can break: the root's name servers and, for resolvers that cannot see those, a name that resolved.
 */
export async function checkResolver(
  servers: readonly string[],
  knownName: string | undefined,
  waitMs: number,
): Promise<Health> {
  const shortage = await findSocketShortage();
  if (shortage !== undefined) return shortage;
  const health = await askControls(servers, knownName, waitMs);
  return health === 'resolver' ? ((await findSocketShortage()) ?? health) : health;
}

import { Resolver } from 'node:dns/promises';
import { within } from '../runtime/deadline.js';
import { codeOf } from '../runtime/errors.js';

/** A name's addresses, IPv4 first, or the DNS error that left it with none. */
export type Answer = { addresses: string[]; error?: string };
type Resolve = (name: string) => Promise<Answer>;

type Query = 'resolve4' | 'resolve6';

// A resolver for each look-up is slow, and one for all of them overflows its UDP socket.
const LOOKUPS_PER_RESOLVER = 64;
const SHARED_TIMEOUT_MS = 1000;
// Some name servers never answer for one family, which must not cost the whole deadline.
const OTHER_FAMILY_WAIT_MS = 2000;

const NO_ANSWER: Answer = { addresses: [], error: 'ETIMEOUT' };

function ask(resolver: Resolver, query: Query, name: string): Promise<Answer> {
  return resolver[query](name).then(
    (addresses) => ({ addresses }),
    (error: unknown) => ({ addresses: [], error: codeOf(error) ?? 'EUNKNOWN' }),
  );
}

/** Asks DNS every time and caches nothing. Callers that ask while a look-up is under way share it. */
export function createResolve(servers: readonly string[], timeoutMs: number): Resolve {
  const underWay = new Map<string, Promise<Answer>>();
  let shared: Resolver | undefined;
  let lookups = 0;

  function createResolver(timeout: number, tries: number): Resolver {
    const resolver = new Resolver({ timeout, tries });
    if (servers.length > 0) resolver.setServers(servers);
    return resolver;
  }

  async function lookUp(name: string): Promise<Answer> {
    if (shared === undefined || lookups++ % LOOKUPS_PER_RESOLVER === 0) {
      shared = createResolver(SHARED_TIMEOUT_MS, 1);
    }
    const resolver = shared;
    let patient: Resolver | undefined;
    let isOver = false;

    // A shared resolver learns from fast answers to give up early, so a slow name gets one of its own.
    async function family(query: Query): Promise<Answer> {
      let answer = await ask(resolver, query, name);
      while (answer.error === 'ETIMEOUT' && !isOver) {
        patient ??= createResolver(2 * SHARED_TIMEOUT_MS, 4);
        answer = await ask(patient, query, name);
      }
      return answer;
    }

    const pending = [family('resolve4'), family('resolve6')];
    try {
      const first = await within(timeoutMs, Promise.race(pending), () => NO_ANSWER);
      if (first === NO_ANSWER) return first;
      const patience = first.addresses.length > 0 ? Math.min(OTHER_FAMILY_WAIT_MS, timeoutMs / 4) : timeoutMs;
      const answers = await within(patience, Promise.all(pending), () => [first, NO_ANSWER]);
      const addresses = answers.flatMap((answer) => answer.addresses);
      if (addresses.length > 0) return { addresses };
      return answers.find(({ error }) => error !== 'ENODATA') ?? first;
    } finally {
      isOver = true;
      patient?.cancel();
    }
  }

  return (name) => {
    let answer = underWay.get(name);
    if (answer === undefined) {
      answer = lookUp(name).finally(() => underWay.delete(name));
      underWay.set(name, answer);
    }
    return answer;
  };
}

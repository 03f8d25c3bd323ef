import { Resolver } from 'node:dns/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../base/deadline.js';
import { codeOf } from '../base/errors.js';
import { DnsBlame } from './dns-blame.js';
import { checkResolver, freshNameIn, isAnswer, OUTSIDE, type Health } from './resolver-check.js';
import type { Shortage } from './shortage.js';

/** A name's addresses, IPv4 first, or the DNS error that left it with none. */
export type Answer = { addresses: string[]; error?: string };

interface Lookup {
  answer: Promise<Answer>;
  /** What of ours is to blame for there being no address, as far as is known by now. */
  shortage(): Shortage | undefined;
}

/** Keeps room for sockets until the result is called, or gives nothing if there is none. */
export type ClaimSockets = (count: number) => (() => void) | undefined;

type Query = 'resolve4' | 'resolve6';

// A resolver for each look-up is slow, and one for all of them overflows its UDP socket.
const LOOKUPS_PER_RESOLVER = 64;
const SHARED_TIMEOUT_MS = 1000;
// An answer that takes longer is slow.
const PROMPT_MS = 1000;
const LONGEST_CHECK_MS = 3000;
const PAUSE_MS = 200;
const SURVEY_GAP_MS = 60_000;
// After a timeout, c-ares asks again for each family on a socket of its own.
const SOCKETS_PER_SLOW_NAME = 2;

const NO_ANSWER: Answer = { addresses: [], error: 'ETIMEOUT' };

function ask(resolver: Resolver, query: Query, name: string): Promise<Answer> {
  return resolver[query](name).then(
    (addresses) => ({ addresses }),
    (error: unknown) => ({ addresses: [], error: codeOf(error) ?? 'EUNKNOWN' }),
  );
}

/** Asks DNS every time and caches nothing. Callers that ask while a look-up is under way share it. */
export function createResolve(
  servers: readonly string[],
  timeoutMs: number,
  claimSockets: ClaimSockets = () => () => undefined,
): (name: string) => Lookup {
  const promptMs = Math.min(PROMPT_MS, timeoutMs / 8);
  const underWay = new Map<string, Lookup>();
  let shared: Resolver | undefined;
  let lookups = 0;
  let lastResolved: string | undefined;
  let seesOutside = false;
  let nextSurveyAt = 0;
  let checking: Promise<Health> | undefined;

  function createResolver(timeout: number, tries: number): Resolver {
    const resolver = new Resolver({ timeout, tries });
    if (servers.length > 0) resolver.setServers(servers);
    return resolver;
  }

  // Only while all is well can a resolver that has a way out be told from one that is not meant to.
  async function survey(): Promise<void> {
    if (seesOutside || performance.now() < nextSurveyAt) return;
    nextSurveyAt = performance.now() + SURVEY_GAP_MS;
    const { error } = await ask(createResolver(SHARED_TIMEOUT_MS, 1), 'resolve4', freshNameIn(OUTSIDE));
    seesOutside = isAnswer(error);
  }

  function check(): Promise<Health> {
    // A name that resolved is weaker evidence, as it may be the resolver's own.
    const zones = seesOutside || lastResolved === undefined ? [OUTSIDE] : [OUTSIDE, lastResolved];
    return (checking ??= checkResolver(servers, zones, Math.min(LONGEST_CHECK_MS, timeoutMs / 2))
      .catch((): Health => 'resolver')
      .finally(() => (checking = undefined)));
  }

  function lookUp(name: string): Lookup {
    if (shared === undefined || ++lookups % LOOKUPS_PER_RESOLVER === 0) {
      shared = createResolver(SHARED_TIMEOUT_MS, 1);
    }
    const resolver = shared;
    let patient: Resolver | undefined;
    let releaseSockets: (() => void) | undefined;
    let isOver = false;
    let error = NO_ANSWER.error;
    const blame = new DnsBlame(check);

    async function isWorthRepeating(answer: Answer): Promise<boolean> {
      if (answer.error !== 'ECONNREFUSED') return answer.error === 'ETIMEOUT';
      // This is also how it ends when one server is dead and the other waits for a silent name server.
      return (await blame.check()) && sleep(PAUSE_MS, true);
    }

    // A shared resolver learns from fast answers to give up early, so a slow name gets one of its own.
    async function askPatiently(query: Query): Promise<Answer> {
      releaseSockets ??= claimSockets(SOCKETS_PER_SLOW_NAME);
      if (releaseSockets === undefined) {
        blame.wasCramped = true;
        return sleep(PAUSE_MS, NO_ANSWER);
      }
      patient ??= createResolver(2 * SHARED_TIMEOUT_MS, 4);
      return ask(patient, query, name);
    }

    async function family(query: Query): Promise<Answer> {
      let answer = await ask(resolver, query, name);
      if (isAnswer(answer.error)) return answer;
      // After a timeout or a refused packet, it would open a socket for each question.
      if (shared === resolver) shared = undefined;
      while ((await isWorthRepeating(answer)) && !isOver) answer = await askPatiently(query);
      return answer;
    }

    async function waitLonger(pending: Promise<Answer>[]): Promise<Answer[]> {
      // Now, as there is no time for it after the deadline.
      void blame.checkOnce();
      const deadline = performance.now() + timeoutMs - promptMs;
      const first = await within(timeoutMs - promptMs, Promise.race(pending), () => NO_ANSWER);
      if (first === NO_ANSWER) return [first];
      // Some name servers never answer for one family, which must not cost the whole deadline.
      const patience = first.addresses.length > 0 ? promptMs : Math.max(0, deadline - performance.now());
      return within(patience, Promise.all(pending), () => [first, NO_ANSWER]);
    }

    async function bothFamilies(): Promise<Answer> {
      const pending = [family('resolve4'), family('resolve6')];
      const answers =
        (await within(promptMs, Promise.all(pending), () => undefined)) ?? (await waitLonger(pending));
      const addresses = answers.flatMap((answer) => answer.addresses);
      if (addresses.length > 0) return { addresses };
      return answers.find((answer) => answer.error !== 'ENODATA') ?? { addresses, error: 'ENODATA' };
    }

    async function run(): Promise<Answer> {
      try {
        let answer = await bothFamilies();
        error = answer.error;
        // The check comes after a prompt failure, by when our resolver may have mended.
        if (!isAnswer(error) && !blame.hasChecked && (await blame.check())) answer = await bothFamilies();
        error = answer.error;
        if (error === undefined) {
          lastResolved = name;
          survey().catch(() => undefined);
        } else if (!isAnswer(error)) await blame.checkOnce();
        return answer;
      } finally {
        isOver = true;
        underWay.delete(name);
        patient?.cancel();
        releaseSockets?.();
      }
    }

    return { answer: run(), shortage: () => blame.shortageBehind(error) };
  }

  return (name) => {
    let lookup = underWay.get(name);
    if (lookup === undefined) {
      lookup = lookUp(name);
      underWay.set(name, lookup);
    }
    return lookup;
  };
}

import { codeOf } from '../base/errors.js';
import type { Settings } from '../base/settings.js';
import { AddressOrder } from './address-order.js';
import { readSocketBudget } from './descriptors.js';
import { dial } from './dial.js';
import { exchange } from './exchange.js';
import type { OutboundRequest } from './http.js';
import { CLOSED_UNDER_US, explain, lateReason, shortOf, type Failure } from './failure.js';
import { hostOf } from './policy.js';
import { ConnectionPool } from './pool.js';
import { ProxyBlame } from './proxy-blame.js';
import type { Sent, Transport } from './transport.js';
import { createVet, type EgressSettings } from './vet.js';

/** Each send is one guarded HTTPS request: resolved, vetted and pinned. It follows no redirect. */
export interface Egress extends Transport<'https'> {
  /** How many sends at once the limit on descriptors has room for. */
  capacity: number;
  close(): void;
}

/** `extraAuthority` is one more trusted certificate, in PEM, for a receiver that the same program started. */
export function createEgress(
  settings: EgressSettings & Pick<Settings, 'proxyUrl'>,
  extraAuthority?: string,
  capacity = readSocketBudget(),
): Egress {
  const proxy = settings.proxyUrl === undefined ? undefined : new URL(settings.proxyUrl);
  const proxyBlame = proxy && new ProxyBlame(proxy);
  const pool = new ConnectionPool(capacity, extraAuthority, undefined, proxy);
  const vet = createVet(settings, (count) => pool.claim(count));
  const order = new AddressOrder();

  function fail(failure: Failure): Failure {
    // The budget was wrong, or something else has eaten into it.
    if (failure.shortage !== undefined && failure.shortage !== 'resolver') pool.discardIdle();
    return failure;
  }

  async function sendBy(
    deadline: number,
    request: OutboundRequest,
    triedBefore: readonly string[],
    mayReuse: boolean,
  ): Promise<Sent<'https'>> {
    const vetted = await vet(request.url, deadline - performance.now());
    if ('reason' in vetted) return fail({ address: null, ...vetted });

    const host = hostOf(request.url);
    const port = Number(request.url.port || 443);
    const targets = order.sort(
      vetted.addresses.map((address) => ({ host, address, port })),
      triedBefore,
    );
    // A warm connection needs none of the dialling.
    const warm = mayReuse && targets[0] ? pool.takeIdle(targets[0]) : undefined;
    const { connection, setbacks, isFull } = warm
      ? { connection: warm, setbacks: [] }
      : await dial(pool, targets, deadline, mayReuse);
    for (const setback of setbacks) order.failed(setback.connection.target);
    if (isFull) return shortOf('descriptors');

    if (connection !== undefined) {
      const result = await exchange(connection, request, deadline);
      pool.release(connection);
      if ('response' in result) {
        order.answered(connection.key);
        proxyBlame?.delivered();
        return { address: connection.target.address, response: result.response };
      }
      const code = result.error && (codeOf(result.error) ?? 'UNKNOWN');
      // A server may close an idle connection just as it is used again, which says nothing of its health.
      // One that had begun to answer has the request.
      if (connection.isReused && result.wasSilent && CLOSED_UNDER_US.includes(code))
        return sendBy(deadline, request, triedBefore, false);
      // The request may have been handled, so another address has to wait for the next attempt.
      order.failed(connection.target);
      setbacks.push({ connection, code });
    }
    const ours = await proxyBlame?.shortageBehind(setbacks);
    if (ours !== undefined) return fail(ours);
    const { timeoutMs } = settings;
    return fail(explain(setbacks, timeoutMs) ?? { address: null, reason: lateReason(host, timeoutMs) });
  }

  return {
    capacity,
    outage: () => proxyBlame?.outage(),
    send: (request, triedBefore = []) =>
      sendBy(performance.now() + settings.timeoutMs, request, triedBefore, true),
    close: () => {
      pool.discardIdle();
    },
  };
}

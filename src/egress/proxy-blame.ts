import { within } from '../base/deadline.js';
import { codeOf } from '../base/errors.js';
import { Breaker } from './breaker.js';
import { isTlsProblem, shortOf, type Failure, type Setback } from './failure.js';
import { shortageBehind } from './shortage.js';
import { ask, connectToProxy, proxyStatusIn } from './tunnel.js';

// It follows an attempt's deadline, and is well inside the margin of a lease.
const PROBE_WAIT_MS = 1500;
// tinyproxy answers a wrong password with 401.
const LOGIN_REFUSED: readonly unknown[] = [401, 407];
const FORBIDDEN = 403;

const unreachable = (code = 'ETIMEDOUT'): Failure => shortOf(shortageBehind(code, '') ?? 'proxy', code);

/** A request that names no destination, which a proxy that is alive refuses by itself. */
async function probe(proxy: URL): Promise<Failure | undefined> {
  const socket = connectToProxy(proxy);
  try {
    const status = await within(PROBE_WAIT_MS, ask(socket, ['CONNECT']), () => undefined);
    if (status === FORBIDDEN) return shortOf('proxy_login', `HTTP ${status}`);
    return status ? undefined : unreachable(status === 0 ? 'no answer' : undefined);
  } catch (error) {
    return unreachable(codeOf(error));
  } finally {
    socket.destroy();
  }
}

/** A 403 may be for the destination or for us. */
function isAboutReceiver(setback: Setback): boolean {
  const status = proxyStatusIn(setback.code);
  return status === undefined ? isTlsProblem(setback) : status !== 0 && status !== FORBIDDEN;
}

/** Whether a send failed because of our proxy. One that hangs looks just like one that waits for a receiver. */
export class ProxyBlame {
  readonly #breaker: Breaker;
  #hasDelivered = false;
  #answersProbes = false;

  constructor(proxy: URL) {
    this.#breaker = new Breaker(async () => {
      const failure = await probe(proxy);
      this.#answersProbes ||= failure === undefined;
      return failure;
    });
  }

  /** A proxy that works, but ignores such a probe, must not be given up for it. */
  outage(): Failure | undefined {
    return this.#answersProbes ? this.#breaker.failure() : undefined;
  }

  delivered(): void {
    if (!this.#hasDelivered) void this.#breaker.probe();
    this.#hasDelivered = true;
  }

  async shortageBehind(setbacks: readonly Setback[]): Promise<Failure | undefined> {
    for (const { connection, code } of setbacks) {
      const status = proxyStatusIn(code);
      // No proxy is meant to refuse every receiver on the usual port.
      const isShutOut = status === FORBIDDEN && connection.target.port === 443 && !this.#hasDelivered;
      if (isShutOut || LOGIN_REFUSED.includes(status)) return shortOf('proxy_login', `HTTP ${status ?? 0}`);
    }
    if (setbacks.some(isAboutReceiver)) return undefined;
    const failure = await this.#breaker.probe();
    // From a proxy that has worked and never answered a probe, silence says nothing.
    if (failure !== undefined && (this.#answersProbes || !this.#hasDelivered)) return failure;
    // One that was started beside a slow one may have had no time at all.
    const [unreached] = setbacks.every(({ connection }) => connection.phase === 'reaching proxy')
      ? setbacks
      : [];
    return unreached && unreachable(unreached.code);
  }
}

import { within } from '../base/deadline.js';
import { codeOf } from '../base/errors.js';
import { isTlsProblem, shortOf, type Failure, type Setback } from './failure.js';
import { OutageGate } from './outage-gate.js';
import { shortageBehind } from './shortage.js';
import { ask, connectToProxy, proxyShortageIn, proxyStatusIn } from './tunnel.js';

// It follows an attempt's deadline, and is well inside the margin of a lease.
const PROBE_WAIT_MS = 1500;
const FORBIDDEN = 403;

const unreachable = (code = 'ETIMEDOUT'): Failure => shortOf(shortageBehind(code, '') ?? 'proxy', code);

/** A request that names no destination, which a proxy that is alive refuses by itself. */
async function probe(proxy: URL): Promise<Failure | undefined> {
  const socket = connectToProxy(proxy);
  try {
    const head = await within(PROBE_WAIT_MS, ask(socket, ['CONNECT']), () => null);
    if (head?.status === FORBIDDEN) return shortOf('proxy_login', `HTTP ${FORBIDDEN}`);
    return head ? undefined : unreachable(head === null ? undefined : 'no answer');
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
  readonly #proxy: URL;
  readonly #gate = new OutageGate();
  #probing: Promise<Failure | undefined> | undefined;
  #hasDelivered = false;
  #answersProbes = false;

  constructor(proxy: URL) {
    this.#proxy = proxy;
  }

  outage(): Failure | undefined {
    return this.#gate.check();
  }

  delivered(): void {
    if (!this.#hasDelivered) void this.#probe();
    this.#hasDelivered = true;
    this.#gate.open();
  }

  async shortageBehind(setbacks: readonly Setback[]): Promise<Failure | undefined> {
    for (const { connection, code } of setbacks) {
      const [status, shortage] = [proxyStatusIn(code), proxyShortageIn(code)];
      // No proxy is meant to refuse every receiver on the usual port.
      const isShutOut = status === FORBIDDEN && connection.target.port === 443 && !this.#hasDelivered;
      if (shortage === undefined && !isShutOut) continue;
      const failure = shortOf(shortage ?? 'proxy_login', `HTTP ${status ?? 0}`);
      return shortage === 'proxy_login' ? this.#gate.close(failure) : failure;
    }
    const failure = setbacks.some(isAboutReceiver) ? undefined : await this.#probe();
    if (failure === undefined) this.#gate.open();
    else if (this.#answersProbes) return this.#gate.close(failure);
    // From a proxy that has worked and never answered a probe, silence says nothing.
    else if (!this.#hasDelivered) return failure;
    // One that was started beside a slow one may have had no time at all.
    const [unreached] = setbacks.every(({ connection }) => connection.phase === 'reaching proxy')
      ? setbacks
      : [];
    return unreached && unreachable(unreached.code);
  }

  /** Callers at the same time share one. */
  #probe(): Promise<Failure | undefined> {
    return (this.#probing ??= probe(this.#proxy).then((failure) => {
      this.#probing = undefined;
      this.#answersProbes ||= failure === undefined;
      return failure;
    }));
  }
}

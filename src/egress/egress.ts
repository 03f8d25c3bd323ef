import { codeOf, type Reason } from '../runtime/errors.js';
import type { Connection } from './connection.js';
import { exchange, type InboundResponse, type OutboundRequest } from './exchange.js';
import { hostOf } from './policy.js';
import { ConnectionPool } from './pool.js';
import { createVet, type EgressSettings } from './vet.js';

type SendResult = { address: string; response: InboundResponse } | { address: string | null; reason: Reason };

export interface Egress {
  /** One guarded HTTPS request: resolved, vetted, pinned, and over by the deadline. Follows no redirect. */
  send(request: OutboundRequest): Promise<SendResult>;
  close(): void;
}

const PROBLEMS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'nothing is listening on that port',
  ECONNRESET: 'the other side reset it',
  EPIPE: 'the other side closed it',
  UND_ERR_SOCKET: 'it ended without a valid answer',
  EHOSTUNREACH: 'the host is unreachable',
  ENETUNREACH: 'the network is unreachable',
  CERT_HAS_EXPIRED: 'its certificate has expired',
  ERR_TLS_CERT_ALTNAME_INVALID: 'its certificate is for another name',
  DEPTH_ZERO_SELF_SIGNED_CERT: 'its certificate is self-signed',
  SELF_SIGNED_CERT_IN_CHAIN: 'its certificate is from an authority that is not trusted',
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: 'its certificate is not trusted, or lacks its intermediate',
};

const CLOSED_UNDER_US = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

/** Built from the error's code alone: its text can quote what the receiver sent. */
function reasonFor(host: string, connection: Connection, code = 'UNKNOWN'): Reason {
  const problem = `${PROBLEMS[code] ?? 'the other side did not follow the protocol'} (${code})`;
  if (connection.phase === 'handshaking' && !CLOSED_UNDER_US.includes(code)) {
    return { code: 'tls_error', message: `No secure connection to ${host} could be made: ${problem}.` };
  }
  const cause = connection.phase === 'connecting' && !(code in PROBLEMS) ? code : problem;
  return { code: 'connection_error', message: `The connection to ${host} failed: ${cause}.` };
}

/** `extraAuthority` is one more trusted certificate, in PEM, for a receiver that the same program started. */
export function createEgress(settings: EgressSettings, extraAuthority?: string): Egress {
  const vet = createVet(settings);
  const pool = new ConnectionPool(extraAuthority);

  async function sendBy(deadline: number, request: OutboundRequest, mayReuse: boolean): Promise<SendResult> {
    const vetted = await vet(request.url, deadline - performance.now());
    if ('reason' in vetted) return { address: null, reason: vetted.reason };

    const host = hostOf(request.url);
    const port = Number(request.url.port || 443);
    const late: Reason = {
      code: 'timeout',
      message: `${host} did not answer within ${settings.timeoutMs} ms.`,
    };
    let failure: SendResult = { address: null, reason: late };

    for (const [index, address] of vetted.addresses.entries()) {
      const timeLeft = deadline - performance.now();
      if (timeLeft <= 0) break;
      const target = { host, address, port };
      const connection = mayReuse ? pool.take(target) : pool.open(target);
      // An address that swallows packets must leave time for the next.
      const connectByMs = timeLeft / Math.min(vetted.addresses.length - index, 3);
      const result = await exchange(connection, request, deadline, connectByMs);
      if ('response' in result) {
        pool.release(connection);
        return { address, response: result.response };
      }
      const code = 'error' in result ? codeOf(result.error) : undefined;
      // A server may close an idle connection just as it is used again, which says nothing of its health.
      if (connection.isReused && CLOSED_UNDER_US.includes(code ?? ''))
        return sendBy(deadline, request, false);
      failure = { address, reason: 'error' in result ? reasonFor(host, connection, code) : late };
      if (connection.phase !== 'connecting') break;
    }
    return failure;
  }

  return {
    send: (request) => sendBy(performance.now() + settings.timeoutMs, request, true),
    close: () => {
      pool.close();
    },
  };
}

import type { Reason } from '../base/errors.js';
import type { Connection } from './connection.js';
import { describeShortage, shortageBehind, type Extent, type Shortage } from './shortage.js';
import { proxyStatusIn } from './tunnel.js';

/** Why a send got no response. With a `shortage`, the fault is ours. */
export interface Failure {
  address: string | null;
  reason: Reason;
  shortage?: Shortage;
  extent?: Extent;
}

/** A connection that came to nothing: with its error's code, or with none if the time ran out. */
export interface Setback {
  connection: Pick<Connection, 'target' | 'phase'>;
  code: string | undefined;
}

export const CLOSED_UNDER_US: readonly unknown[] = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];
const UNREACHABLE: readonly unknown[] = ['EHOSTUNREACH', 'ENETUNREACH', 'EADDRNOTAVAIL', 'EAFNOSUPPORT'];

const REFUSED_HANDSHAKE =
  'it refused the handshake, and its owner must check that it has a certificate for this name, asks for none, and offers TLS 1.2 or 1.3 with current ciphers';
const OLD_TLS = 'it offers only TLS 1.1 or older, and its owner must turn on TLS 1.2 or 1.3';

const PROBLEMS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'nothing is listening on that port',
  ECONNRESET: 'the other side reset it',
  EPIPE: 'the other side closed it',
  UND_ERR_SOCKET: 'it ended without a valid answer',
  NOT_HTTP: 'what came back was not an HTTP answer',
  EHOSTUNREACH: 'the host is unreachable',
  ENETUNREACH: 'the network is unreachable',
  CERT_HAS_EXPIRED: 'its certificate has expired',
  ERR_TLS_CERT_ALTNAME_INVALID: 'its certificate is for another name',
  DEPTH_ZERO_SELF_SIGNED_CERT: 'its certificate is self-signed',
  SELF_SIGNED_CERT_IN_CHAIN: 'its certificate is from an authority that is not trusted',
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: 'its certificate is not trusted, or lacks its intermediate',
  // The first when the server answers in its old version, the second when it refuses ours.
  ERR_SSL_UNSUPPORTED_PROTOCOL: OLD_TLS,
  ERR_SSL_TLSV1_ALERT_PROTOCOL_VERSION: OLD_TLS,
  ERR_SSL_UNSAFE_LEGACY_RENEGOTIATION_DISABLED:
    'it has only legacy renegotiation, and its owner must turn on secure renegotiation (RFC 5746) or TLS 1.3',
  // OpenSSL 3.2 renamed it.
  ERR_SSL_SSLV3_ALERT_HANDSHAKE_FAILURE: REFUSED_HANDSHAKE,
  'ERR_SSL_SSL/TLS_ALERT_HANDSHAKE_FAILURE': REFUSED_HANDSHAKE,
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS on that port',
};

/** `cause` is a code, and never a server's own words, which could quote our password. */
export function shortOf(shortage: Shortage, cause?: string): Failure {
  const message = describeShortage(shortage) + (cause === undefined ? '' : ` (${cause})`);
  return {
    address: null,
    reason: { code: 'connection_error', message },
    shortage,
  };
}

export function lateReason(host: string, timeoutMs: number): Reason {
  return { code: 'timeout', message: `${host} did not answer within ${timeoutMs} ms.` };
}

export function isTlsProblem({ connection, code }: Setback): boolean {
  return connection.phase === 'handshaking' && code !== undefined && !CLOSED_UNDER_US.includes(code);
}

/** Built from the error's code alone: its text can quote what the receiver sent. */
function reasonFor(setback: Setback, timeoutMs: number): Reason {
  const { connection, code } = setback;
  const { host } = connection.target;
  if (code === undefined) return lateReason(host, timeoutMs);
  const proxyStatus = proxyStatusIn(code);
  if (proxyStatus !== undefined) {
    const answer = proxyStatus === 0 ? 'no answer' : `HTTP ${proxyStatus}`;
    const message = `The connection to ${host} failed: this service's proxy could not or would not reach it (${answer}).`;
    return { code: 'connection_error', message };
  }
  const problem = `${PROBLEMS[code] ?? 'the other side did not follow the protocol'} (${code})`;
  if (isTlsProblem(setback)) {
    return { code: 'tls_error', message: `No secure connection to ${host} could be made: ${problem}.` };
  }
  const cause = connection.phase === 'connecting' && !(code in PROBLEMS) ? code : problem;
  return { code: 'connection_error', message: `The connection to ${host} failed: ${cause}.` };
}

/** The further a connection got, the more its end tells the receiver's owner. */
function weightOf(setback: Setback): number {
  const { connection, code } = setback;
  if (connection.phase === 'open') return 5;
  if (isTlsProblem(setback)) return 4;
  if (connection.phase === 'handshaking') return 3;
  if (code === undefined) return 1;
  return UNREACHABLE.includes(code) ? 0 : 2;
}

/** The most telling of what went wrong at a name's addresses. */
export function explain(setbacks: readonly Setback[], timeoutMs: number): Failure | undefined {
  const [worst, next] = setbacks.toSorted((left, right) => weightOf(right) - weightOf(left));
  if (worst === undefined) return undefined;
  if (worst.connection.phase !== 'open') {
    // The address that we could not dial may be the good one.
    for (const { connection, code } of setbacks) {
      const shortage = connection.phase === 'connecting' && shortageBehind(code, connection.target.address);
      if (shortage) return shortOf(shortage);
    }
  }
  const reason = reasonFor(worst, timeoutMs);
  if (!isTlsProblem(worst) && next !== undefined && isTlsProblem(next)) {
    reason.message += ` At ${next.connection.target.address}: ${reasonFor(next, timeoutMs).message}`;
  }
  return { address: worst.connection.target.address, reason };
}

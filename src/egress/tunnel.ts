import { connect, type Socket } from 'node:net';
import { basicCredentials, type InboundResponse } from './http.js';
import { HeadReader } from './head-reader.js';
import { hostOf } from './policy.js';
import { shortages, type Shortage } from './shortage.js';

type Head = Pick<InboundResponse, 'status' | 'headers'>;

function shortageShownBy({ status, headers }: Head): Shortage | undefined {
  // A 503 with no wait is for a destination that cannot be reached.
  if (status === 429 || (status === 503 && 'retry-after' in headers)) return 'proxy_full';
  // tinyproxy answers a wrong password with 401, and smokescreen a denied destination with 407.
  return status === 401 || (status === 407 && !('x-smokescreen-error' in headers))
    ? 'proxy_login'
    : undefined;
}

/** The proxy did not open the tunnel. Its code has the status, or 0 if there was none, and any shortage that shows. */
class TunnelError extends Error {
  readonly code: string;

  constructor(head: Head = { status: 0, headers: {} }) {
    super();
    this.code = `PROXY_${head.status} ${shortageShownBy(head) ?? ''}`;
  }
}

/** The status in the code of a tunnel's error. */
export function proxyStatusIn(code: string | undefined): number | undefined {
  return code?.startsWith('PROXY_') ? parseInt(code.slice('PROXY_'.length)) : undefined;
}

export function proxyShortageIn(code: string | undefined): Shortage | undefined {
  return shortages.find((shortage) => code?.endsWith(` ${shortage}`));
}

export function connectToProxy(proxy: URL): Socket {
  return connect({ host: hostOf(proxy), port: Number(proxy.port || 80), noDelay: true });
}

/** Gives the answer, or nothing if the socket closed without one. It rejects with the socket's error. */
export function ask(socket: Socket, lines: readonly string[]): Promise<Head | undefined> {
  return new Promise((resolve, reject) => {
    const reader = new HeadReader();
    function read(chunk: Buffer): void {
      if (reader.read(chunk.toString('latin1')) === 'unfinished') return;
      socket.off('data', read);
      resolve(reader.salvage());
    }
    socket
      .on('data', read)
      .on('error', reject)
      .once('close', () => {
        resolve(reader.salvage());
      })
      .write(`${lines.join('\r\n')}\r\n\r\n`);
  });
}

/** `authority` is a vetted address and its port. Given a name, the proxy would resolve it again. */
export async function openTunnel(socket: Socket, proxy: URL, authority: string): Promise<void> {
  const credentials = basicCredentials(proxy);
  const head = await ask(socket, [
    `CONNECT ${authority} HTTP/1.1`,
    `Host: ${authority}`,
    ...(credentials === undefined ? [] : [`Proxy-Authorization: Basic ${credentials}`]),
  ]);
  if (head === undefined || head.status >= 300) throw new TunnelError(head);
  if (socket.destroyed) throw new TunnelError();
}

import { connect, type Socket } from 'node:net';
import { basicCredentials } from './http.js';
import { HeadReader } from './head-reader.js';
import { hostOf } from './policy.js';

/** The proxy did not open the tunnel. Its code has the status, or 0 if there was none. */
class TunnelError extends Error {
  readonly code: string;

  constructor(status: number) {
    super();
    this.code = `PROXY_${status}`;
  }
}

/** The status in the code of a tunnel's error. */
export function proxyStatusIn(code: string | undefined): number | undefined {
  return code?.startsWith('PROXY_') ? Number(code.slice('PROXY_'.length)) : undefined;
}

export function connectToProxy(proxy: URL): Socket {
  return connect({ host: hostOf(proxy), port: Number(proxy.port || 80), noDelay: true });
}

/** Gives the status of the answer, or 0 if the socket closed without one. It rejects with the socket's error. */
export function ask(socket: Socket, lines: readonly string[]): Promise<number> {
  return new Promise((resolve, reject) => {
    const reader = new HeadReader();
    function read(chunk: Buffer): void {
      if (reader.read(chunk.toString('latin1')) === 'unfinished') return;
      socket.off('data', read);
      resolve(reader.status);
    }
    socket
      .on('data', read)
      .on('error', reject)
      .once('close', () => {
        resolve(reader.status);
      })
      .write(`${lines.join('\r\n')}\r\n\r\n`);
  });
}

/** `authority` is a vetted address and its port. Given a name, the proxy would resolve it again. */
export async function openTunnel(socket: Socket, proxy: URL, authority: string): Promise<void> {
  const credentials = basicCredentials(proxy);
  const status = await ask(socket, [
    `CONNECT ${authority} HTTP/1.1`,
    `Host: ${authority}`,
    ...(credentials === undefined ? [] : [`Proxy-Authorization: Basic ${credentials}`]),
  ]);
  if (status < 200 || status >= 300) throw new TunnelError(status);
  if (socket.destroyed) throw new TunnelError(0);
}

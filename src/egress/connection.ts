import { isIP, type OnReadOpts, type Socket } from 'node:net';
import { connect, type SecureContext, type TLSSocket } from 'node:tls';
import type { LRUCache } from 'lru-cache';
import { Client } from 'undici';
import { connectToProxy, openTunnel } from './tunnel.js';

/** A host name pinned to one vetted address. */
export interface Target {
  host: string;
  address: string;
  port: number;
}

/** What all connections have in common. */
export interface Route {
  proxy: URL | undefined;
  secureContext: SecureContext;
  sessions: LRUCache<string, Buffer>;
}

export const keyOf = ({ host, address, port }: Target): string => `${host} ${address} ${port}`;

const authorityOf = ({ address, port }: Target): string =>
  `${isIP(address) === 6 ? `[${address}]` : address}:${port}`;

// One serves every socket, as each read is copied out at once. It holds the largest TLS record.
const readBuffer = Buffer.alloc(16 * 1024);

// Not undici's SocketError, after which it would ask for a socket again without end.
class ClosedError extends Error {
  readonly code = 'EPIPE';
}

/** One socket that can reach its target's address and nothing else, and speaks HTTP/1.1 once it is open. */
export class Connection {
  readonly target: Target;
  readonly key: string;
  /** Settles when the handshake is done, or with the error that came first. */
  readonly opened: Promise<unknown>;
  /** How far it got, which says what kind of failure an error is. */
  phase: 'reaching proxy' | 'connecting' | 'handshaking' | 'open' = 'connecting';
  isReused = false;
  /** While set, it gets what arrives, as Latin-1, and `client` gets only what is passed to `forward`. */
  intercept: ((text: string) => void) | undefined;
  /** Through a proxy, it is the plain socket until the tunnel is open. */
  #socket: Socket;
  #client: Client | undefined;

  constructor(target: Target, route: Route, onClose: (connection: Connection) => void) {
    this.target = target;
    this.key = keyOf(target);
    if (route.proxy === undefined) {
      this.#socket = this.#connect(route, {
        onread: {
          buffer: readBuffer,
          callback: (size) => this.#receive(readBuffer.toString('latin1', 0, size)),
        },
      }).once('connect', () => (this.phase = 'handshaking'));
      this.opened = this.#handshake(route);
    } else {
      this.phase = 'reaching proxy';
      this.#socket = connectToProxy(route.proxy).once('connect', () => (this.phase = 'connecting'));
      this.opened = openTunnel(this.#socket, route.proxy, authorityOf(target)).then(
        () => this.#secureTunnel(route),
        (error: unknown) => error,
      );
    }
    this.#socket.once('close', () => {
      onClose(this);
    });
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  get client(): Client {
    return (this.#client ??= new Client(`https://${authorityOf(this.target)}`, {
      connect: (_options, done) => {
        // undici does not write its request if it is given the socket within this call.
        queueMicrotask(() => {
          if (this.isOpen) done(null, this.#socket);
          else done(new ClosedError(), null);
        });
      },
      allowH2: false,
      // The attempt's one deadline stands in for these, which restart with every byte.
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: 30_000,
      keepAliveMaxTimeout: 60_000,
    }));
  }

  forward(text: string): void {
    this.#socket.push(text, 'latin1');
  }

  destroy(): void {
    void this.#client?.destroy();
    this.#socket.destroy();
  }

  #connect({ secureContext, sessions }: Route, way: { onread: OnReadOpts } | { socket: Socket }): TLSSocket {
    const { host, address, port } = this.target;
    return connect({
      host: address,
      port,
      ...(isIP(host) === 0 && { servername: host }),
      secureContext,
      session: sessions.get(this.key),
      ALPNProtocols: ['http/1.1'],
      // Said outright, or NODE_TLS_REJECT_UNAUTHORIZED=0 would turn the check off.
      rejectUnauthorized: true,
      ...way,
    })
      .setNoDelay(true)
      .on('session', (session: Buffer) => sessions.set(this.key, session));
  }

  #handshake({ sessions }: Route): Promise<Error | undefined> {
    return new Promise((resolve) => {
      this.#socket
        .once('secureConnect', () => {
          this.phase = 'open';
          resolve(undefined);
        })
        .on('error', (error: Error) => {
          if (this.phase !== 'open') sessions.delete(this.key);
          resolve(error);
        });
    });
  }

  #secureTunnel(route: Route): Promise<Error | undefined> | Error {
    if (!this.isOpen) return new ClosedError();
    this.phase = 'handshaking';
    const socket = (this.#socket = this.#connect(route, { socket: this.#socket }));
    // Node has no `onread` for TLS over an open socket, so what arrives is caught as it enters the stream.
    const push = socket.push.bind(socket);
    socket.push = (chunk: unknown, encoding) =>
      Buffer.isBuffer(chunk) ? this.#receive(chunk.toString('latin1')) : push(chunk, encoding);
    return this.#handshake(route);
  }

  #receive(text: string): true {
    if (this.intercept === undefined) this.forward(text);
    else this.intercept(text);
    return true;
  }
}

import { isIP } from 'node:net';
import { connect, type SecureContext, type TLSSocket } from 'node:tls';
import type { LRUCache } from 'lru-cache';
import { Client, type buildConnector } from 'undici';

/** A host name pinned to one vetted address. */
export interface Target {
  host: string;
  address: string;
  port: number;
}

export interface TlsState {
  secureContext: SecureContext;
  sessions: LRUCache<string, Buffer>;
}

export const keyOf = ({ host, address, port }: Target): string => `${host} ${address} ${port}`;

/** One HTTP/1.1 connection that can reach its target's address and nothing else. */
export class Connection {
  readonly key: string;
  readonly client: Client;
  /** How far it got, which says what kind of failure an error is. */
  phase: 'connecting' | 'handshaking' | 'open' = 'connecting';
  isReused = false;
  #socket: TLSSocket | undefined;

  constructor(target: Target, tls: TlsState, onClose: (connection: Connection) => void) {
    this.key = keyOf(target);
    const address = isIP(target.address) === 6 ? `[${target.address}]` : target.address;
    this.client = new Client(`https://${address}:${target.port}`, {
      connect: (_options, done) => {
        this.#open(target, tls, done).once('close', () => {
          onClose(this);
        });
      },
      allowH2: false,
      // The attempt's one deadline stands in for these, which restart with every byte.
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: 30_000,
      keepAliveMaxTimeout: 60_000,
    });
  }

  get isOpen(): boolean {
    return this.#socket?.destroyed === false;
  }

  destroy(): void {
    void this.client.destroy();
    this.#socket?.destroy();
  }

  #open({ host, address, port }: Target, tls: TlsState, done: buildConnector.Callback): TLSSocket {
    this.phase = 'connecting';
    const socket = connect({
      host: address,
      port,
      ...(isIP(host) === 0 && { servername: host }),
      secureContext: tls.secureContext,
      session: tls.sessions.get(this.key),
      ALPNProtocols: ['http/1.1'],
      // Said outright, or NODE_TLS_REJECT_UNAUTHORIZED=0 would turn the check off.
      rejectUnauthorized: true,
    });
    this.#socket = socket;
    return socket
      .setNoDelay(true)
      .on('session', (session: Buffer) => tls.sessions.set(this.key, session))
      .once('connect', () => (this.phase = 'handshaking'))
      .once('secureConnect', () => {
        this.phase = 'open';
        done(null, socket);
      })
      .on('error', (error: Error) => {
        if (this.phase === 'open') return;
        tls.sessions.delete(this.key);
        done(error, null);
      });
  }
}

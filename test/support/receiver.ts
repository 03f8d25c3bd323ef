import { once } from 'node:events';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { Socket } from 'node:net';
import type { Certificate } from './certificates.js';
import { listen } from './ports.js';

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  at: number;
  /** The status it was answered with, once it has been. */
  status?: number;
}

/** Returns a status to answer with, or nothing after taking care of `response` itself (or to hang). */
export type Handler = (request: Received, response: ServerResponse) => unknown;

/** An HTTPS server on loopback that records every request, and answers 200 unless a handler is set. */
export async function startReceiver(certificate: Certificate, fallback: Handler = () => 200) {
  const requests: Received[] = [];
  const handlers = new Map<string, Handler>();
  const sockets = new Set<Socket>();
  let connections = 0;

  const server = createServer({ ...certificate, keepAliveTimeout: 60_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', async () => {
      const received: Received = {
        path: request.url ?? '',
        headers: request.headers,
        body: Buffer.concat(chunks).toString(),
        at: Date.now(),
      };
      requests.push(received);
      response.once('finish', () => (received.status = response.statusCode));
      const status = await (handlers.get(received.path) ?? fallback)(received, response);
      if (typeof status === 'number') response.writeHead(status).end();
    });
  });
  server.on('connection', (socket: Socket) => {
    connections++;
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
  const port = await listen(server);

  return {
    port,
    requests,
    sockets,
    get connections() {
      return connections;
    },
    url: (path: string, host = 'hooks.receiver.test') => `https://${host}:${port}${path}`,
    on: (path: string, handler: Handler) => handlers.set(path, handler),
    to: (path: string) => requests.filter((request) => request.path === path),
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), 'close');
    },
  };
}

export type TestReceiver = Awaited<ReturnType<typeof startReceiver>>;

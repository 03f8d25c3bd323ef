import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { listen } from './ports.js';

export const PROXY_PASSWORD = 'pr0xy p@ss/100%';
export const proxyUrl = (port: number, password = PROXY_PASSWORD) =>
  `http://notify:${encodeURIComponent(password)}@127.0.0.1:${port}`;

/**
 * A CONNECT proxy that wants a login, and dials only the loopback port that it is given. `hangs` is a proxy that
 * says nothing to anyone, and `waits` one whose destination is silent.
 */
export async function startTunnelProxy(onlyPort?: number, wantedPort = 0) {
  const asked: string[] = [];
  const sockets = new Set<Socket>();
  const state = {
    mode: 'works' as 'works' | 'hangs' | 'waits' | number,
    /** A line for the answer to a `mode` that is a status. */
    header: '',
    password: PROXY_PASSWORD,
    probes: 0,
    dropsProbes: false,
  };
  const keep = (socket: Socket) => {
    sockets.add(socket.on('error', () => undefined).once('close', () => sockets.delete(socket)));
    return socket;
  };

  const server = createServer((client) =>
    keep(client).once('data', (data) => {
      const answer = (status: number, header = '') =>
        client.end(`HTTP/1.1 ${status} No\r\n${header && `${header}\r\n`}Content-Length: 2\r\n\r\nno`);
      const [, authority, host, port] = /^CONNECT ((\S+):(\d+)) HTTP/.exec(String(data)) ?? [];
      if (authority !== undefined) asked.push(authority);
      else state.probes++;
      if (state.mode === 'hangs') return;
      if (authority === undefined) return state.dropsProbes ? client.end() : answer(400);
      const login = Buffer.from(`notify:${state.password}`).toString('base64');
      if (!String(data).includes(`\r\nProxy-Authorization: Basic ${login}\r\n`)) return answer(407);
      if (state.mode === 'waits') return;
      if (typeof state.mode === 'number') return answer(state.mode, state.header);
      if (!/^127\.0\.0\.[12]$/.test(host) || Number(port) !== onlyPort) return answer(502);
      const upstream = keep(connect(onlyPort, host)).once('error', () => answer(502));
      client.once('close', () => upstream.destroy());
      upstream.once('connect', () => {
        client.write('HTTP/1.1 200 Connection established\r\n\r\n');
        client.pipe(upstream).pipe(client);
      });
    }),
  );
  const port = await listen(server, '127.0.0.1', wantedPort);

  return {
    port,
    url: proxyUrl(port),
    asked,
    sockets,
    state,
    async stop() {
      for (const socket of sockets) socket.destroy();
      if (server.listening) await once(server.close(), 'close');
    },
  };
}

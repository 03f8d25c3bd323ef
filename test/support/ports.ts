import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';

export async function listen(server: Server, host = '127.0.0.1', port = 0): Promise<number> {
  await once(server.listen({ port, host, backlog: 4096 }), 'listening');
  return (server.address() as AddressInfo).port;
}

export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

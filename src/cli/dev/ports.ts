import { once } from 'node:events';
import { createServer } from 'node:net';
import { urlOf } from '../../operations/probes.js';

export const LOOPBACK = '127.0.0.1';

export const portOf = (url: string): number => Number(new URL(url).port);

async function tryPort(port: number, host: string): Promise<number> {
  const server = createServer();
  await once(server.listen(port, host), 'listening');
  const url = urlOf(server.address());
  await once(server.close(), 'close');
  return portOf(url);
}

/** The preferred port if it is free, and otherwise any that is. */
export function freePort(preferred = 0, host = LOOPBACK): Promise<number> {
  return tryPort(preferred, host).catch(() => tryPort(0, host));
}

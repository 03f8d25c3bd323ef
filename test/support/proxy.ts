import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { listen } from './ports.js';

/** A TCP proxy to a loopback port, whose connections can be broken in the two ways that a network breaks them. */
export async function startProxy(targetPort: number) {
  const links = new Map<Socket, Socket>();
  let isRefusing = false;

  const server = createServer({ noDelay: true }, (client) => {
    client.on('error', () => undefined);
    if (isRefusing) return void client.resetAndDestroy();
    const target = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    links.set(client, target);
    target.on('error', () => client.destroy());
    client.once('close', () => links.delete(client) && target.destroy());
    client.pipe(target).pipe(client);
  });
  const port = await listen(server);

  function cut() {
    isRefusing = true;
    for (const client of links.keys()) client.destroy();
  }

  return {
    port,
    /** Closes every connection, and resets new ones until `mend`. */
    cut,
    mend: () => void (isRefusing = false),
    /** The open connections swallow all that is sent, for ever and without a word. New ones work. */
    silence() {
      for (const [client, target] of links) {
        client.unpipe(target).resume();
        target.unpipe(client).resume();
      }
    },
    async stop() {
      cut();
      await once(server.close(), 'close');
    },
  };
}

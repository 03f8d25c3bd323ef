import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { listen } from './ports.js';

/** The length of the first command in these bytes, once all of it is there. */
function commandLength(bytes: Buffer) {
  let [offset, words] = [0, Infinity];
  for (let index = -1; index < words; index++) {
    const end = bytes.indexOf('\r\n', offset);
    if (end === -1) return undefined;
    const number = Number(bytes.toString('latin1', offset + 1, end));
    if (index === -1) words = number;
    offset = end + 2 + (index === -1 ? 0 : number + 2);
  }
  return offset <= bytes.length ? offset : undefined;
}

/**
 * A way to Redis through which the first `count` scripts pass. From the next, nothing does. Only those
 * that hold `text` are counted.
 */
export async function startScriptCutter(redisPort: number, count: number, text = '') {
  let left = count;
  const clients = new Set<Socket>();
  const server = createServer((client) => {
    const target = connect(redisPort, '127.0.0.1');
    let pending = Buffer.alloc(0);
    clients.add(client);
    target.on('error', () => undefined).pipe(client.on('error', () => undefined));
    client.on('close', () => target.end());
    client.on('data', (chunk) => {
      pending = Buffer.concat([pending, chunk]);
      for (let length; left >= 0 && (length = commandLength(pending)); pending = pending.subarray(length)) {
        const command = pending.subarray(0, length);
        if (/^\*\d+\r\n\$\d+\r\neval/i.test(command.toString('latin1', 0, 24)) && command.includes(text))
          left--;
        if (left >= 0) target.write(command);
      }
      if (left < 0) target.end();
    });
  });
  return {
    url: `redis://127.0.0.1:${await listen(server)}`,
    hasCut: () => left < 0,
    async stop() {
      for (const client of clients) client.destroy();
      await once(server.close(), 'close');
    },
  };
}

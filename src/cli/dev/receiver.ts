import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { generate } from 'selfsigned';
import { z } from 'zod';
import { verifyWebhook } from '../../contract/verify.js';
import { messageOf } from '../../base/errors.js';
import { urlOf } from '../../operations/probes.js';
import { jsonText } from '../../redis/script.js';
import { report, say } from './output.js';
import { LOOPBACK } from './ports.js';

const [EXAMPLE_PATH, CHAT_PATH] = ['/example', '/chat'];

const REFUSALS = {
  busy: { status: 429, headers: { 'retry-after': '3600' }, body: 'Too many requests. Come back in an hour.' },
  moved: { status: 404, headers: {}, body: 'There is no hook at this path.' },
};

const chatMessageSchema = jsonText(z.object({ text: z.string() }));

const sayIndented = (lines: readonly string[]): void => {
  say(...lines.map((line) => ' '.repeat(14) + line));
};

export interface LocalReceiver {
  url: string;
  /** Its first request is turned away, to show a retry, and the next is printed in full. */
  exampleUrl: string;
  /** Prints the text of the example chat's message. */
  chatUrl: string;
  /** Always answers with a long Retry-After, or with 404. */
  refusingUrl(how: keyof typeof REFUSALS): string;
  certificate: string;
  stop(): void;
}

/** An HTTPS server on loopback that verifies each webhook, as a customer's would, and says what came. */
export async function startReceiver(secret: string): Promise<LocalReceiver> {
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'cronengine-notify dev' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - 60_000),
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'subjectAltName', altNames: [{ type: 7, ip: LOOPBACK }] },
    ],
  });
  let exampleRequests = 0;

  async function receive(request: IncomingMessage): Promise<number> {
    const { headers, url } = request;
    const body = await buffer(request);
    if (url === CHAT_PATH) {
      const { text } = chatMessageSchema.parse(body.toString());
      sayIndented(text.replace(/<[^>]*>/g, '').split('\n'));
      return 200;
    }
    const { id, type, job } = verifyWebhook({ body, headers, secret });
    const arrival = `${id} arrived (${type}, ${job.name}), signature verified.`;
    const turn = url === EXAMPLE_PATH ? ++exampleRequests : 0;
    report('receiver', turn === 1 ? `${arrival} Answering 503, to show a retry.` : arrival);
    if (turn === 2) {
      const shown = Object.entries(headers).filter(([name]) => name.startsWith('x-cronengine-'));
      const lines = [...shown.map(([name, value]) => `${name}: ${String(value)}`), body.toString()];
      sayIndented(lines);
    }
    return turn === 1 ? 503 : 204;
  }

  const server = createServer({ cert, key }, (request, response) => {
    const [, refusal] = Object.entries(REFUSALS).find(([how]) => request.url === `/${how}`) ?? [];
    if (refusal) {
      response.writeHead(refusal.status, refusal.headers).end(refusal.body);
      return;
    }
    receive(request).then(
      (status) => response.writeHead(status).end(request.url === CHAT_PATH ? '{"ok":true}' : ''),
      (error: unknown) => {
        report('receiver', `Refused a request: ${messageOf(error)}`);
        response.writeHead(401).end();
      },
    );
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const url = urlOf(server.address(), 'https');
  return {
    url,
    exampleUrl: url + EXAMPLE_PATH,
    chatUrl: url + CHAT_PATH,
    refusingUrl: (how) => `${url}/${how}`,
    certificate: cert,
    stop() {
      server.close().closeAllConnections();
    },
  };
}
